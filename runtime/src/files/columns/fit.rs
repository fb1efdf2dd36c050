//! Lays a field's type beside the Arrow type of its column, before any value is read.

use arrow_schema::{DataType, Field};

use super::{nested, uuids};
use crate::files::field::{Kind, Logical, Type};

pub(crate) struct Fit {
    /// With what only the column's type tells.
    pub ty: Type,
    /// The leaves of the column that are needed, by their numbers in the order of a walk.
    pub leaves: Vec<usize>,
    /// The optional fields inside it that the column lacks: each one's path, and the problem if all files lack it.
    pub absent: Vec<(String, String)>,
    next_leaf: usize,
}

/// Those of a list's items or a map's entries, or of a struct.
fn children(data_type: &DataType) -> &[std::sync::Arc<Field>] {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::Map(item, _) => std::slice::from_ref(item),
        DataType::Struct(fields) => fields,
        _ => &[],
    }
}

fn count_leaves(field: &Field) -> usize {
    children(field.data_type()).iter().map(|child| count_leaves(child)).sum::<usize>().max(1)
}

impl Fit {
    pub fn new(name: &str, ty: &Type, stored: &Field) -> Self {
        let (mut fit, mut ty) =
            (Self { ty: ty.clone(), leaves: Vec::new(), absent: Vec::new(), next_leaf: 0 }, ty.clone());
        fit.walk(name, &mut ty, stored);
        Self { ty, ..fit }
    }

    fn walk(&mut self, path: &str, ty: &mut Type, stored: &Field) {
        let (first, taken, inner) = (self.next_leaf, self.leaves.len(), children(stored.data_type()));
        let outer = ty.clone();
        match (&mut ty.kind, stored.data_type()) {
            (Kind::Struct(fields), DataType::Struct(_)) => {
                let (names, mut readers) = (Vec::from_iter(inner.iter().map(|child| &**child.name())), Vec::new());
                for (index, field) in fields.used() {
                    match nested::position(&outer, fields, index, &names) {
                        Ok(Some(position)) => readers.push((position, index)),
                        Ok(None) if field.ty.optional => {
                            let problem = format!("in `{path}`, {}", fields.lacking(index, &names));
                            self.absent.push((format!("{path}.{}", field.name), problem));
                        }
                        // The problem is worded when the values are read, and lists all the names.
                        _ => return self.take_all(stored),
                    }
                }
                for (position, child) in inner.iter().enumerate() {
                    match readers.iter().find(|reader| reader.0 == position) {
                        Some(&(_, index)) => {
                            self.walk(&format!("{path}.{}", fields[index].name), &mut fields[index].ty, child);
                        }
                        None => self.next_leaf += count_leaves(child),
                    }
                }
                // Some leaf must tell where the struct is missing.
                if self.leaves.len() == taken {
                    self.next_leaf = first;
                    inner.iter().take(1).for_each(|child| self.take_all(child));
                    self.next_leaf = first + count_leaves(stored);
                }
            }
            (Kind::List(item), stored) if inner.len() == 1 && !matches!(stored, DataType::Struct(_)) => {
                self.walk(path, item, &inner[0]);
            }
            (kind, _) => {
                if matches!(kind, Kind::Text) && uuids::is_uuid(stored) {
                    ty.logical = Logical::StoredUuid;
                }
                self.take_all(stored);
            }
        }
    }

    fn take_all(&mut self, stored: &Field) {
        let end = self.next_leaf + count_leaves(stored);
        self.leaves.extend(std::mem::replace(&mut self.next_leaf, end)..end);
    }
}
