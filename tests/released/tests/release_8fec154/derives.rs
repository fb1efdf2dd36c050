//! `#[derive(Record)]`, `#[derive(Field)]` and their attributes.

use std::net::Ipv4Addr;
use std::{fmt, str::FromStr};

use pipewright as other_name;
use pipewright::{CsvStyle, ErrorKind, Field, Record, arrow, csv, query};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Field)]
#[record(rename_all = "kebab-case", crate = other_name)]
enum Channel {
    InStore,
    #[record(rename = "web")]
    Online,
}

#[derive(Clone, Copy, Debug, PartialEq, Field)]
struct Id(u32);

#[derive(Clone, Debug, PartialEq, Field)]
#[record(text)]
struct Host {
    address: Ipv4Addr,
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl FromStr for Host {
    type Err = std::net::AddrParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(|address| Self { address })
    }
}

#[derive(Clone, Debug, PartialEq, Record)]
#[record(crate = other_name)]
#[record(rename_all = "camelCase")]
struct Visit {
    visit_id: Id,
    #[record(rename = "Sold through")]
    channel: Channel,
    r#type: Option<Host>,
}

#[test]
fn enums_newtypes_and_text_types_are_stored() -> Outcome {
    let folder = Folder::new();
    let read = |rows: &str| {
        let path = folder.file("in.csv", format!("visit id,sold_through,Type\n{rows}"));
        query! { from v in csv::<Visit>(path) }
    };
    let visits = read("1,In Store,10.0.0.1\n2,WEB,\n");
    let wanted = [
        Visit {
            visit_id: Id(1),
            channel: Channel::InStore,
            r#type: Some(Host { address: Ipv4Addr::new(10, 0, 0, 1) }),
        },
        Visit { visit_id: Id(2), channel: Channel::Online, r#type: None },
    ];
    assert_eq!(visits.run()?, wanted);
    visits.write_csv(folder.path("out.csv"), CsvStyle::Exact)?;
    assert_eq!(
        std::fs::read_to_string(folder.path("out.csv"))?,
        "visitId,Sold through,type\n1,in-store,10.0.0.1\n2,web,\n"
    );
    let batches = visits.to_arrow()?;
    assert_eq!(
        other_name::query! { from v in arrow::<Visit>(batches) where v.channel == Channel::Online }.one()?,
        wanted[1]
    );
    assert_eq!([kind(read("1,post,\n").run()), kind(read("1,web,nowhere\n").run())], [ErrorKind::InvalidInput; 2]);
    Ok(())
}

#[test]
fn rename_all_is_spelt_as_in_serde() -> Outcome {
    macro_rules! cases {
        ($($record:ident $case:tt,)*) => {$(
            #[derive(Clone, Record)]
            #[record(rename_all = $case)]
            struct $record {
                unit_price: i32,
            }
        )*};
    }
    cases! {
        A "lowercase", B "UPPERCASE", C "PascalCase", D "camelCase",
        E "snake_case", F "SCREAMING_SNAKE_CASE", G "kebab-case", H "SCREAMING-KEBAB-CASE",
    }
    fn name<T: pipewright::WriteRow + Clone + Send + Sync>() -> String {
        let none: &[T] = &[];
        query! { from row in none }.to_arrow().unwrap()[0].schema().field(0).name().clone()
    }
    assert_eq!(
        [name::<A>(), name::<B>(), name::<C>(), name::<D>(), name::<E>(), name::<F>(), name::<G>(), name::<H>()],
        ["unit_price", "UNIT_PRICE", "UnitPrice", "unitPrice", "unit_price", "UNIT_PRICE", "unit-price", "UNIT-PRICE"]
    );
    Ok(())
}
