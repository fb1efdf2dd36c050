//! The fields of a row or of a struct in it, and which of a file's names stand for them.

use std::borrow::Cow;

use super::names::folded;
use super::{Kind, Origin, Type};
use crate::base::text::quoted;

#[derive(Clone)]
pub(crate) struct Wanted {
    /// Its name in Rust, and that in files.
    pub field: &'static str,
    pub name: Cow<'static, str>,
    pub ty: Type,
    pub is_used: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Fields(Vec<Wanted>);

impl std::ops::Deref for Fields {
    type Target = [Wanted];

    fn deref(&self) -> &[Wanted] {
        &self.0
    }
}

impl std::ops::DerefMut for Fields {
    fn deref_mut(&mut self) -> &mut [Wanted] {
        &mut self.0
    }
}

impl FromIterator<Wanted> for Fields {
    fn from_iter<I: IntoIterator<Item = Wanted>>(fields: I) -> Self {
        Self(fields.into_iter().collect())
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names.take(100).map(quoted));
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

impl Fields {
    pub fn used(&self) -> impl Iterator<Item = (usize, &Wanted)> {
        self.iter().enumerate().filter(|(_, field)| field.is_used)
    }

    /// The field that a column of this name is for. An exact name is preferred.
    pub fn field_for(&self, name: &str) -> Option<usize> {
        let position = |test: &dyn Fn(&str) -> bool| {
            self.iter().position(|field| field.ty.origin == Origin::Column && test(&field.name))
        };
        position(&|field| field == name).or_else(|| position(&|field| folded(field).eq(folded(name))))
    }

    /// The position of a field's name among these. It is a problem if there are several.
    pub fn find(&self, field: usize, names: &[impl AsRef<str>]) -> Result<Option<usize>, String> {
        let (wanted, name) = (&*self[field].name, |position: usize| names[position].as_ref());
        let mut found: Vec<_> = (0..names.len()).filter(|&position| name(position) == wanted).collect();
        if found.is_empty() {
            found.extend((0..names.len()).filter(|&position| {
                folded(name(position)).eq(folded(wanted)) && self.field_for(name(position)) == Some(field)
            }));
        }
        match found[..] {
            [] | [_] => Ok(found.pop()),
            _ => Err(format!("several columns could be `{wanted}`: {}", listed(found.into_iter().map(name)))),
        }
    }

    /// The problem that none of these names is a field's.
    pub fn lacking(&self, field: usize, names: &[impl AsRef<str>]) -> String {
        format!("there is no column `{}`; found {}", self[field].name, listed(names.iter().map(AsRef::as_ref)))
    }
}

impl Type {
    /// The field of a struct at this position.
    #[cfg(any(feature = "parquet", feature = "__text"))]
    pub(crate) fn inner(&self, position: usize) -> &Self {
        let Kind::Struct(fields) = &self.kind else { unreachable!("a path leads through structs") };
        &fields[position].ty
    }

    /// With only what these paths of positions lead through or to in use. They pass through lists.
    pub(crate) fn narrowed(&self, paths: &[Vec<usize>]) -> Self {
        let mut narrowed = self.clone();
        match &mut narrowed.kind {
            _ if paths.iter().any(Vec::is_empty) => {}
            Kind::List(item) => **item = item.narrowed(paths),
            Kind::Struct(fields) => {
                for (position, field) in fields.iter_mut().enumerate() {
                    let own =
                        Vec::from_iter(paths.iter().filter_map(|path| Some(path.strip_prefix(&[position])?.to_vec())));
                    (field.is_used, field.ty) = (!own.is_empty(), field.ty.narrowed(&own));
                }
            }
            _ => {}
        }
        narrowed
    }
}
