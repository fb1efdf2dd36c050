//! Prints fields as Rust. Whatever a name holds ends up in a string literal, or not at all.

use std::collections::BTreeSet;
use std::fmt::Write;

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::files::field::{Fields, Kind, Logical, Type};

/// Rust's keywords of any edition, strict or reserved.
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield";

/// No struct may hide these.
const TAKEN: &str = "Row Self Option Some None Vec String Box Result Ok Err Clone Copy Debug Default Send Sync Record \
    BTreeMap Date Timestamp SignedDuration Decimal Decimal128 Value";

#[derive(Default)]
struct Printer {
    imports: BTreeSet<&'static str>,
    names: BTreeSet<String>,
    structs: Vec<String>,
}

pub(super) fn of(fields: &Fields, notes: &[String]) -> String {
    let mut printer = Printer { names: TAKEN.split_whitespace().map(str::to_owned).collect(), ..Printer::default() };
    printer.imports.insert("Record");
    printer.print("Row", fields);
    let has_map = printer.imports.remove("BTreeMap");
    let imports = Vec::from_iter(printer.imports).join(", ");
    let imports = if imports.contains(',') { format!("{{{imports}}}") } else { imports };
    let notes = String::from_iter(notes.iter().map(|note| format!("// {note}\n")));
    let map = if has_map { "use std::collections::BTreeMap;\n\n" } else { "" };
    format!("{map}use pipewright::{imports};\n\n{notes}{}", printer.structs.join("\n"))
}

/// The first of `name`, `name2` and so on that is free.
fn unique(name: &str, joint: &str, taken: &mut BTreeSet<String>) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}{joint}{number}")));
    names.find(|name| taken.insert(name.clone())).expect("there is no end to them")
}

impl Printer {
    fn print(&mut self, name: &str, fields: &Fields) {
        let (position, mut taken) = (self.structs.len(), BTreeSet::new());
        let mut text = format!("#[derive(Clone, Debug, Record)]\npub struct {name} {{\n");
        self.structs.push(String::new());
        for field in fields.iter() {
            let words = field.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), " ").to_snake_case();
            let plain = match words {
                _ if words.is_empty() => "column".to_owned(),
                _ if words.starts_with(|first: char| first.is_ascii_digit()) => format!("column_{words}"),
                _ if KEYWORDS.split_whitespace().any(|keyword| keyword == words) => format!("{words}_"),
                _ => words,
            };
            let own = unique(&plain, if plain.ends_with('_') { "" } else { "_" }, &mut taken);
            if own != field.name {
                let _ = writeln!(text, "    #[record(rename = {:?})]", field.name);
            }
            let _ = writeln!(text, "    pub {own}: {},", self.ty(&field.ty, &plain));
        }
        self.structs[position] = text + "}\n";
    }

    /// `field` names a struct in it.
    fn ty(&mut self, ty: &Type, field: &str) -> String {
        let (import, name) = match &ty.kind {
            _ if ty.is_json() => ("serde_json", "serde_json::Value".to_owned()),
            Kind::List(entry) if entry.logical == Logical::Entry => (
                "BTreeMap",
                format!("BTreeMap<{}, {}>", self.ty(entry.inner(0), field), self.ty(entry.inner(1), field)),
            ),
            Kind::List(item) => ("", format!("Vec<{}>", self.ty(item, field))),
            Kind::Struct(fields) => {
                let name = unique(&field.to_upper_camel_case(), "", &mut self.names);
                self.print(&name, fields);
                ("", name)
            }
            Kind::Decimal { wide, .. } => (if *wide { "Decimal128" } else { "Decimal" }, ty.kind.to_string()),
            Kind::Date => ("Date", ty.kind.to_string()),
            Kind::Timestamp => ("Timestamp", ty.kind.to_string()),
            Kind::Duration => ("SignedDuration", ty.kind.to_string()),
            kind => ("", kind.to_string()),
        };
        self.imports.extend(Some(import).filter(|import| !import.is_empty()));
        if ty.optional { format!("Option<{name}>") } else { name }
    }
}
