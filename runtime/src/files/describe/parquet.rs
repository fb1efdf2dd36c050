//! The fields for a Parquet file, from its schema.

use arrow_schema::{DataType, Field, TimeUnit};

use super::{Description, wanted};
use crate::base::error::Result;
use crate::files::field::{Fields, Kind, Logical, Type};
use crate::files::inputs::Entry;

impl Description {
    pub(super) fn parquet(&mut self, entry: &Entry) -> Result<Fields> {
        Ok(self.stored_fields(crate::files::parquet::columns(entry)?))
    }

    fn stored_fields(&mut self, columns: Vec<(String, Option<Field>)>) -> Fields {
        let columns = self.distinct(columns).into_iter().filter_map(|(name, field)| {
            let ty = field.and_then(|field| self.stored_type(&field, &name));
            self.notes
                .extend(ty.is_none().then(|| format!("No field can hold the column {name:?}, which is left out.")));
            Some(wanted(&name, ty?))
        });
        columns.collect()
    }

    /// `name` is that of the column around it, if it is the item of a list.
    fn stored_type(&mut self, field: &Field, name: &str) -> Option<Type> {
        use DataType::*;
        if let Timestamp(TimeUnit::Nanosecond, _) | Time64(TimeUnit::Nanosecond) | Duration(TimeUnit::Nanosecond) =
            field.data_type()
        {
            self.notes.push(format!(
                "{name:?} counts nanoseconds. If it has any beyond microseconds, say `.cut_nanoseconds()`."
            ));
        }
        let kind = match field.data_type() {
            Boolean => Kind::Bool,
            stored if stored.is_integer() => {
                Kind::Integer { bits: stored.primitive_width()? as u32 * 8, signed: stored.is_signed_integer() }
            }
            stored if stored.is_floating() => Kind::Float { wide: *stored == Float64 },
            &(Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale)) => {
                (precision <= 38).then_some(Kind::Decimal { scale: scale.max(0) as u32, wide: precision > 18 })?
            }
            Date32 | Date64 => Kind::Date,
            Timestamp(..) => Kind::Timestamp,
            Interval(_) => {
                self.notes.push(format!("{name:?} holds intervals. One that has months cannot be read."));
                Kind::Duration
            }
            Time32(_) | Time64(_) | Duration(_) => Kind::Duration,
            Utf8 | Utf8View | Null => Kind::Text,
            FixedSizeBinary(_) if field.extension_type_name() == Some("arrow.uuid") => Kind::Text,
            Binary | BinaryView | FixedSizeBinary(_) => {
                Type::of_list(Type::of(Kind::Integer { bits: 8, signed: false })).kind
            }
            List(item) => Type::of_list(self.stored_type(item, name)?).kind,
            Map(entry, _) => {
                let entry = self.stored_type(entry, name)?;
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
