//! What a query reads of a row: whole fields, and leaves inside their structs.

use std::sync::Arc;

use super::columns::Column;
use super::field::{Fields, Kind, Origin, ReadRow, TimeOptions, Type};
use super::format::ColumnBatch;

#[derive(Clone, Default)]
pub struct Request {
    /// Those of the row type, with what any column needs of them in use.
    pub(crate) fields: Fields,
    /// Those of a batch: one for each field, if it is used whole, and then the leaves.
    pub(crate) columns: Vec<Option<Selection>>,
    /// Whether batches may have numbers of their own.
    #[cfg_attr(not(feature = "__text"), allow(dead_code))]
    pub(crate) allows_gaps: bool,
}

/// One column of a batch.
#[derive(Clone)]
pub(crate) struct Selection {
    /// The field of the row, and the positions that lead from it through structs.
    pub field: usize,
    pub path: Vec<usize>,
    /// Whether it only tells if the struct is there that has the leaf.
    pub is_presence: bool,
    /// It is optional if anything on the way is.
    pub ty: Type,
}

/// Those of a source's rows. None is in use.
pub(super) fn fields_of<T: ReadRow>(times: &TimeOptions) -> Fields {
    let Kind::Struct(mut fields) = Type::of_struct(T::FIELDS, T::columns()).kind else { unreachable!("it is one") };
    let times = Arc::new(times.clone());
    for field in fields.iter_mut() {
        // Only a whole row has a file and a line.
        let origin = field.ty.origin;
        field.ty.change_all(&|ty| (ty.times, ty.origin) = (Some(Arc::clone(&times)), Origin::Column));
        (field.ty.origin, field.is_used) = (origin, false);
    }
    fields
}

impl Selection {
    /// The names are those in Rust. `None` unless files have each of them as a column of its own.
    pub fn leaf(fields: &Fields, field: usize, names: &[&str]) -> Option<Self> {
        let (mut ty, mut path) = (&fields[field].ty, Vec::new());
        let mut optional = ty.optional;
        for name in names {
            let Kind::Struct(inner) = &ty.kind else { return None };
            let position = inner.iter().position(|inner| inner.field == *name).filter(|_| !ty.is_coded)?;
            path.push(position);
            ty = &inner[position].ty;
            optional |= ty.optional;
        }
        (!ty.is_coded).then(|| Self { field, path, is_presence: false, ty: Type { optional, ..ty.clone() } })
    }

    pub fn presence(&self) -> Self {
        Self { is_presence: true, ty: Type::of(Kind::Bool), ..self.clone() }
    }

    /// Takes it from the column of its field.
    pub fn extract(&self, column: &Column) -> Column {
        let path = &self.path[..self.path.len() - usize::from(self.is_presence)];
        let reached = path.iter().fold(column.clone(), |column, &position| column.inner(position));
        if self.is_presence { reached.presence() } else { reached }
    }
}

impl Request {
    /// The fields that are in use are wanted whole.
    pub(crate) fn new(mut fields: Fields, leaves: &[Selection]) -> Self {
        let mut columns = Vec::new();
        for (index, field) in fields.iter_mut().enumerate() {
            let whole = || Selection { field: index, path: Vec::new(), is_presence: false, ty: field.ty.clone() };
            columns.push(field.is_used.then(whole));
            let paths = Vec::from_iter(leaves.iter().filter(|leaf| leaf.field == index).map(|leaf| &leaf.path[..]));
            if !field.is_used && !paths.is_empty() {
                (field.is_used, field.ty) = (true, field.ty.narrowed(&paths));
            }
        }
        columns.extend(leaves.iter().cloned().map(Some));
        Self { fields, columns, allows_gaps: false }
    }

    /// It gives the same batches, but every value of a row is read.
    #[cfg(feature = "__text")]
    pub(crate) fn checking_all(&self) -> Self {
        let (mut all, use_all) =
            (self.clone(), |fields: &mut Fields| fields.iter_mut().for_each(|it| it.is_used = true));
        use_all(&mut all.fields);
        for field in all.fields.iter_mut() {
            field.ty.change_all(&|ty| {
                if let Kind::Struct(inner) = &mut ty.kind {
                    use_all(inner);
                }
            });
        }
        all
    }

    /// From a column for each field that is in use.
    pub(crate) fn batch(&self, rows: usize, fields: &[Option<Column>]) -> ColumnBatch {
        let extract = |selection: &Selection| selection.extract(fields[selection.field].as_ref().expect("it is used"));
        ColumnBatch::new(rows, self.columns.iter().map(|selection| selection.as_ref().map(extract)).collect())
    }
}
