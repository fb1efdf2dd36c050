//! Spells the values of any Arrow array as JSON, for a field that takes that.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray};
use arrow_schema::DataType;

use super::conform::{Problem, cast, shown};
use super::{TextArray, Values};

pub(super) fn spelt(array: &dyn Array) -> Result<Values, Problem> {
    Ok(Values::Text(TextArray::Large(LargeStringArray::from_iter_values(texts(array)?))))
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// By row.
fn texts(array: &dyn Array) -> Result<Vec<String>, Problem> {
    let (rows, nulls) = (0..array.len(), array.logical_nulls());
    let mut all: Vec<_> = match array.data_type() {
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().map(|column| texts(column));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let member = |row: usize, at: usize| format!("{}:{}", string(fields[at].name()), columns[at][row]);
            rows.map(|row| format!("{{{}}}", Vec::from_iter((0..fields.len()).map(|at| member(row, at))).join(",")))
                .collect()
        }
        DataType::Map(..) => {
            let object = |row| {
                let entries = array.as_map().value(row);
                let member = |(key, value): (String, String)| {
                    format!("{}:{value}", if key.starts_with('"') { key } else { string(&key) })
                };
                let members = texts(entries.column(0))?.into_iter().zip(texts(entries.column(1))?).map(member);
                Ok(format!("{{{}}}", Vec::from_iter(members).join(",")))
            };
            rows.map(object).collect::<Result<_, _>>()?
        }
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => {
            let lists = cast(array, &DataType::LargeList(item.clone()))?;
            let list = |row| Ok(format!("[{}]", texts(&lists.as_list::<i64>().value(row))?.join(",")));
            rows.map(list).collect::<Result<_, _>>()?
        }
        DataType::Dictionary(_, values) => texts(&cast(array, values)?)?,
        stored => {
            let is_bare = stored.is_numeric() || *stored == DataType::Boolean;
            let text = |row| shown(&array.slice(row, 1)).unwrap_or_default();
            rows.map(text).map(|text| if is_bare { text } else { string(&text) }).collect()
        }
    };
    for row in (0..all.len()).filter(|&row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))) {
        "null".clone_into(&mut all[row]);
    }
    Ok(all)
}
