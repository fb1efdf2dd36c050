//! What a query reads of a row: whole fields, and leaves inside their structs.

use std::sync::Arc;

use super::columns::Column;
use super::field::{Fields, Kind, Origin, ReadRow, TimeOptions, Type};
use super::format::ColumnBatch;
use crate::typing::leaf::LeafStep;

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
    /// If that is a list of which only parts are read: the positions that lead to each from an item.
    pub inside: Vec<Vec<usize>>,
    /// Whether it only tells if the struct is there that has the leaf.
    pub is_presence: bool,
    /// It is optional if anything on the way is.
    pub ty: Type,
}

/// Ends a path that needs a list, and nothing inside its items.
const NO_FIELD: usize = usize::MAX;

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
    /// The column at which a path meets its first list or ends, the steps from there on, and the type that they reach.
    ///
    /// `None` unless files have each part of the path by itself.
    pub fn leaf<'f>(
        fields: &'f Fields,
        field: usize,
        steps: &[LeafStep],
    ) -> Option<(Self, Vec<LeafStep<usize>>, &'f Type)> {
        let mut ty = &fields[field].ty;
        let (mut column, mut rest, mut inside) = (Self::whole(field, ty), Vec::new(), Vec::new());
        for step in steps {
            match (step, &ty.kind) {
                _ if ty.is_coded => return None,
                (LeafStep::Field(name), Kind::Struct(inner)) => {
                    let position = inner.iter().position(|inner| inner.field == *name)?;
                    ty = &inner[position].ty;
                    if rest.is_empty() {
                        column.path.push(position);
                        column.ty = Type { optional: column.ty.optional || ty.optional, ..ty.clone() };
                    } else {
                        rest.push(LeafStep::Field(position));
                        inside.push(position);
                    }
                }
                (&LeafStep::Item(slot), Kind::List(item)) if ty.check.is_none() => {
                    ty = (rest.push(LeafStep::Item(slot)), &**item).1
                }
                (LeafStep::Count, Kind::List(_)) if ty.check.is_none() => {
                    rest.push(LeafStep::Count);
                    inside.push(NO_FIELD);
                }
                _ => return None,
            }
        }
        column.inside.extend((!rest.is_empty()).then_some(inside));
        (!ty.is_coded).then_some((column, rest, ty))
    }

    fn whole(field: usize, ty: &Type) -> Self {
        Self { field, path: Vec::new(), inside: Vec::new(), is_presence: false, ty: ty.clone() }
    }

    /// The paths from its field to what it needs.
    pub fn needs(&self) -> Vec<Vec<usize>> {
        let inside = self.inside.iter().map(|inside| [&self.path[..], inside].concat());
        if self.inside.is_empty() { vec![self.path.clone()] } else { inside.collect() }
    }

    /// Its type, with only what it needs in use.
    pub fn narrowed(&self) -> Type {
        if self.inside.is_empty() { self.ty.clone() } else { self.ty.narrowed(&self.inside) }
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
            columns.push(field.is_used.then(|| Selection::whole(index, &field.ty)));
            let paths = Vec::from_iter(leaves.iter().filter(|leaf| leaf.field == index).flat_map(Selection::needs));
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
