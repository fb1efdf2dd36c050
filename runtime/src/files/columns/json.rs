//! Spells the values of any Arrow array as JSON, for a field that takes that.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray};
use arrow_schema::{DataType, Field};

use super::conform::{Problem, cast, shown};
use super::uuids::{is_uuid, spelt_uuid};
use super::{TextArray, Values};

pub(super) fn spelt(array: &dyn Array) -> Result<Values, Problem> {
    Ok(Values::Text(TextArray::Large(LargeStringArray::from_iter_values(texts(array)?))))
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn of_field(field: &Field, array: &dyn Array) -> Result<Vec<String>, Problem> {
    let Some(ids) = array.as_fixed_size_binary_opt().filter(|_| is_uuid(field)) else { return texts(array) };
    let spelt = |id: &[u8]| Some(string(&spelt_uuid(i128::from_be_bytes(id.try_into().ok()?))));
    Ok(ids.iter().map(|id| id.and_then(spelt).unwrap_or_else(|| "null".to_owned())).collect())
}

/// By row.
fn texts(array: &dyn Array) -> Result<Vec<String>, Problem> {
    let (rows, nulls) = (0..array.len(), array.logical_nulls());
    let mut all: Vec<_> = match array.data_type() {
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns()).map(|(field, column)| of_field(field, column));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let member = |row: usize, at: usize| format!("{}:{}", string(fields[at].name()), columns[at][row]);
            rows.map(|row| format!("{{{}}}", Vec::from_iter((0..fields.len()).map(|at| member(row, at))).join(",")))
                .collect()
        }
        DataType::Map(..) => {
            let object = |row| {
                let entries = array.as_map().value(row);
                let part = |at: usize| of_field(&entries.fields()[at], entries.column(at));
                let member = |(key, value): (String, String)| {
                    format!("{}:{value}", if key.starts_with('"') { key } else { string(&key) })
                };
                let members = part(0)?.into_iter().zip(part(1)?).map(member);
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
            let list = |row| Ok(format!("[{}]", of_field(item, &lists.as_list::<i64>().value(row))?.join(",")));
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
