//! Turns Arrow's lists, maps and structs into those of a [`Column`].

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeListArray, UInt8Array, UInt64Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

use super::conform::{Problem, cast, conform, is_binary};
use super::{Builder, Column, Values};
use crate::encoding::codes::Indexes;
use crate::files::field::{Cell, Fields, Kind, Logical, Type};

pub(super) fn list(array: &dyn Array, item: &Type, kind: &Kind) -> Result<Values, Problem> {
    let lists = match array.data_type() {
        DataType::List(field)
        | DataType::LargeList(field)
        | DataType::FixedSizeList(field, _)
        | DataType::ListView(field)
        | DataType::LargeListView(field) => {
            cast(array, &DataType::LargeList(Arc::clone(field)))?.as_list::<i64>().clone()
        }
        DataType::Map(entry, _) => {
            let maps = array.as_map();
            let offsets = OffsetBuffer::new(maps.offsets().iter().map(|&offset| i64::from(offset)).collect());
            LargeListArray::try_new(Arc::clone(entry), offsets, Arc::new(maps.entries().clone()), maps.nulls().cloned())
                .map_err(Problem::whole)?
        }
        _ if is_binary(array) && matches!(item.kind, Kind::Integer { bits: 8, signed: false }) => {
            let (offsets, bytes, nulls) = cast(array, &DataType::LargeBinary)?.as_binary::<i64>().clone().into_parts();
            LargeListArray::new(
                Arc::new(Field::new_list_field(DataType::UInt8, false)),
                offsets,
                Arc::new(UInt8Array::new(bytes.into(), None)),
                nulls,
            )
        }
        _ => return Err(Problem::mismatch(array, kind)),
    };
    // A slice still has the items of the rows around it, and a missing list may have any.
    let offsets = lists.offsets();
    let is_tight = offsets[0] == 0
        && offsets[lists.len()] as usize == lists.values().len()
        && (lists.null_count() == 0 || (0..lists.len()).all(|row| lists.is_valid(row) || lists.value_length(row) == 0));
    let lists: ArrayRef = if is_tight {
        Arc::new(lists)
    } else {
        let rows = (0..lists.len() as u64).map(|row| lists.is_valid(row as usize).then_some(row));
        arrow_select::take::take(&lists, &rows.collect::<UInt64Array>(), None).map_err(Problem::whole)?
    };
    let (offsets, items) = (lists.as_list::<i64>().offsets(), lists.as_list::<i64>().values());
    let items = conform(items, item).map_err(|Problem { row, message }| Problem {
        row: row.map(|item| offsets.partition_point(|&offset| offset <= item as i64) - 1),
        message: format!("in a list, {message}"),
    })?;
    Ok(Values::List(offsets.clone(), Box::new(items)))
}

/// Where a field of a struct is among those that are stored. An entry's two go by their order.
pub(super) fn position(ty: &Type, fields: &Fields, field: usize, names: &[&str]) -> Result<Option<usize>, String> {
    if ty.logical == Logical::Entry && names.len() == 2 { Ok(Some(field)) } else { fields.find(field, names) }
}

/// Under a missing struct a field may hold anything, so only the others are read.
pub(super) fn structs(array: &dyn Array, ty: &Type, nulls: Option<NullBuffer>) -> Result<Column, Problem> {
    let (Some(structs), Kind::Struct(fields)) = (array.as_struct_opt(), &ty.kind) else {
        return Err(Problem::mismatch(array, &ty.kind));
    };
    let (names, count) = (structs.column_names(), array.len() - nulls.as_ref().map_or(0, NullBuffer::null_count));
    let present = nulls.as_ref().map(|nulls| BooleanArray::new(nulls.inner().clone(), None));
    let mut columns = vec![None; fields.len()];
    for (index, field) in fields.used() {
        let stored = match position(ty, fields, index, &names).map_err(Problem::whole)? {
            Some(position) => structs.column(position),
            None if field.ty.optional => {
                columns[index] = Some(Builder::single(&field.ty, Cell::Missing).repeated(count));
                continue;
            }
            None => return Err(Problem::whole(fields.lacking(index, &names))),
        };
        let stored = present.as_ref().map_or(Ok(Arc::clone(stored)), |rows| arrow_select::filter::filter(stored, rows));
        let column = conform(&stored.map_err(Problem::whole)?, &field.ty).map_err(|Problem { row, message }| Problem {
            row: nulls.as_ref().map_or(row, |nulls| nulls.valid_indices().nth(row?)),
            message: format!("in `{}`, {message}", field.name),
        });
        columns[index] = Some(column?);
    }
    let indexes = nulls.as_ref().map(|nulls| {
        let mut ranks = vec![0; array.len()];
        nulls.valid_indices().zip(0..).for_each(|(row, rank)| ranks[row] = rank);
        Arc::new(Indexes::new(usize::MAX, ranks))
    });
    Ok(Column { values: Values::Struct(count, columns.into()), indexes, nulls })
}
