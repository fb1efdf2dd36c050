//! The fields for a Parquet file, from its schema.

use std::sync::Arc;

use arrow_schema::{DataType, Field};

use super::{Description, scan, wanted};
use crate::base::error::{ErrorKind, Result};
use crate::base::text::escaped;
use crate::files::field::{Fields, Kind, Logical, TimeOptions, Type};
use crate::files::inputs::{Entry, Input};
use crate::files::parquet::{self, Parquet};

const CUT: &str = "Some times are finer than microseconds: read the file with `.cut_nanoseconds()`.";

/// The paths to the fields that are or hold times, whose values may not fit. A list or map is one field.
fn times_in(fields: &Fields, path: &mut Vec<usize>, paths: &mut Vec<Vec<usize>>) {
    for (position, field) in fields.iter().enumerate() {
        path.push(position);
        match &field.ty.kind {
            Kind::Struct(inner) => times_in(inner, path, paths),
            _ if field.ty.has(&|ty| matches!(ty.kind, Kind::Date | Kind::Timestamp | Kind::Duration)) => {
                paths.push(path.clone())
            }
            _ => {}
        }
        path.pop();
    }
}

/// A struct that is left with no field goes too.
fn remove(fields: &mut Fields, path: &[usize]) {
    if let Kind::Struct(inner) = &mut fields[path[0]].ty.kind {
        remove(inner, &path[1..]);
        if !inner.is_empty() {
            return;
        }
    }
    *fields =
        fields.iter().enumerate().filter(|&(position, _)| position != path[0]).map(|(_, it)| it.clone()).collect();
}

impl Description {
    pub(super) fn parquet(&mut self, entry: &Entry) -> Result<Fields> {
        let mut fields = self.stored_fields(parquet::columns(entry)?);
        let (file, mut paths) = (Parquet::new(vec![Input::of(entry)]), Vec::new());
        times_in(&fields, &mut Vec::new(), &mut paths);
        // The last go first, so that the positions of the others hold.
        for path in paths.into_iter().rev() {
            let reads = |cuts_nanoseconds| {
                let mut row = Type::of(Kind::Struct(fields.clone())).narrowed(std::slice::from_ref(&path));
                let times = Arc::new(TimeOptions { cuts_nanoseconds, ..TimeOptions::default() });
                row.change_all(&|ty| ty.times = Some(Arc::clone(&times)));
                let Kind::Struct(fields) = row.kind else { unreachable!("a row is a struct") };
                scan(&file, &fields, &mut drop)
            };
            match reads(false).or_else(|_| reads(true).map(|()| self.notes.push(CUT.to_owned()))) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    self.notes.push(format!("A field is left out: {}", escaped(&error.to_string())));
                    remove(&mut fields, &path);
                }
                outcome => outcome?,
            }
        }
        self.notes.dedup();
        Ok(fields)
    }

    fn stored_fields(&mut self, columns: Vec<(String, Option<Field>)>) -> Fields {
        let columns = self.distinct(columns).into_iter().filter_map(|(name, field)| {
            let ty = field.and_then(|field| self.stored_type(&field));
            self.notes
                .extend(ty.is_none().then(|| format!("No field can hold the column {name:?}, which is left out.")));
            Some(wanted(&name, ty?))
        });
        columns.collect()
    }

    fn stored_type(&mut self, field: &Field) -> Option<Type> {
        use DataType::*;
        let kind = match field.data_type() {
            Boolean => Kind::Bool,
            stored if stored.is_integer() => {
                Kind::Integer { bits: stored.primitive_width()? as u32 * 8, signed: stored.is_signed_integer() }
            }
            stored if stored.is_floating() => Kind::Float { wide: *stored == Float64 },
            &(Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale)) => (precision <= 38 && scale <= 18)
                .then_some(Kind::Decimal { scale: scale.max(0) as u32, wide: precision > 18 })?,
            Date32 | Date64 => Kind::Date,
            Timestamp(..) => Kind::Timestamp,
            Time32(_) | Time64(_) | Duration(_) | Interval(_) => Kind::Duration,
            Utf8 | Utf8View | Null => Kind::Text,
            FixedSizeBinary(_) if field.extension_type_name() == Some("arrow.uuid") => Kind::Text,
            Binary | BinaryView | FixedSizeBinary(_) => {
                Type::of_list(Type::of(Kind::Integer { bits: 8, signed: false })).kind
            }
            List(item) => Type::of_list(self.stored_type(item)?).kind,
            Map(entry, _) => {
                let entry = self.stored_type(entry)?;
                let Kind::Struct(parts) = &entry.kind else { return None };
                let is_ordered =
                    parts.len() == 2 && !parts[0].ty.has(&|ty| matches!(ty.kind, Kind::Float { .. } | Kind::Struct(_)));
                Type::of_list(Type { logical: if is_ordered { Logical::Entry } else { Logical::Plain }, ..entry }).kind
            }
            Struct(fields) => {
                let fields = self.stored_fields(
                    fields.iter().map(|field| (field.name().clone(), Some(Field::clone(field)))).collect(),
                );
                (!fields.is_empty()).then_some(Kind::Struct(fields))?
            }
            _ => return None,
        };
        Some(Type { optional: field.is_nullable(), ..Type::of(kind) })
    }
}
