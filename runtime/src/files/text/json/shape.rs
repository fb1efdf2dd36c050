//! The structs of a row, each with the keys that its first objects have.

use super::keys::MemberNames;
use super::members::{self, string};
use crate::files::field::{Fields, Kind, Logical, Origin, Type};
use crate::files::text::spelling::Spelling;

pub(super) struct Shape {
    pub keys: MemberNames,
    /// Its own number among all structs and fields of a row. Those of its fields follow.
    pub number: usize,
    /// By field: the struct that it is, or that its lists hold. The entries of a map are one.
    pub inner: Vec<Option<Self>>,
}

/// What is left of a type without its lists.
pub(super) fn innermost(ty: &Type) -> &Type {
    if let Kind::List(item) = &ty.kind { innermost(item) } else { ty }
}

pub(super) fn fields_inside(ty: &Type) -> Option<&Fields> {
    if let Kind::Struct(fields) = &innermost(ty).kind { Some(fields) } else { None }
}

impl Shape {
    pub fn new(fields: &Fields) -> Self {
        Self::numbered(fields, &mut 0)
    }

    fn numbered(fields: &Fields, next: &mut usize) -> Self {
        let number = std::mem::replace(next, *next + 1 + fields.len());
        let inner = fields.iter().map(|field| Some(Self::numbered(fields_inside(&field.ty)?, next))).collect();
        Self { keys: MemberNames::default(), number, inner }
    }

    /// How many it and those inside it take.
    pub fn numbers(&self) -> usize {
        1 + self.inner.len() + self.inner.iter().flatten().map(Self::numbers).sum::<usize>()
    }

    /// Takes the first objects. Fields that the query does not use are evidence too, so that all read a file alike.
    pub fn learn(&mut self, objects: &[&str], fields: &Fields, spelling: &mut Spelling<'_>) {
        let all = Vec::from_iter(objects.iter().map(|object| members::of(object)));
        all.iter().for_each(|members| self.keys.learn(&members::keys(members.iter().map(|member| member.0)), fields));
        let mut values = vec![Vec::new(); fields.len()];
        for (key, value) in all.into_iter().flatten() {
            string(key)
                .and_then(|key| self.keys.find(&key, fields))
                .into_iter()
                .for_each(|it| values[it.field].push(value));
        }
        for ((field, values), inner) in fields.iter().zip(values).zip(&mut self.inner) {
            learn(values, &field.ty, inner.as_mut(), spelling);
        }
    }

    /// The path of each field that is used, and whether it has had a key, if its struct has had objects.
    pub fn sightings(&self, fields: &Fields, is_seen: &dyn Fn(usize) -> bool) -> Vec<(String, Option<bool>)> {
        let mut all = Vec::new();
        for (index, field) in fields.used().filter(|(_, field)| field.ty.origin == Origin::Column) {
            all.push((field.name.to_string(), is_seen(self.number).then(|| is_seen(self.number + 1 + index))));
            let inner = self.inner[index].as_ref().zip(fields_inside(&field.ty));
            let inner = inner.into_iter().flat_map(|(shape, fields)| shape.sightings(fields, is_seen));
            all.extend(inner.map(|(path, is_seen)| (format!("{}.{path}", field.name), is_seen)));
        }
        all
    }
}

fn learn(values: Vec<&str>, ty: &Type, shape: Option<&mut Shape>, spelling: &mut Spelling<'_>) {
    match (&ty.kind, shape) {
        (Kind::List(entry), Some(shape)) if entry.logical == Logical::Entry => {
            let (keys, values) = values.into_iter().flat_map(members::of).unzip();
            learn(keys, entry.inner(0), None, spelling);
            learn(values, entry.inner(1), shape.inner[1].as_mut(), spelling);
        }
        (Kind::List(item), shape) => {
            learn(values.into_iter().flat_map(members::items).collect(), item, shape, spelling)
        }
        (Kind::Struct(fields), Some(shape)) => shape.learn(&values, fields, spelling),
        (Kind::Text, _) => {}
        (kind, _) => values.into_iter().filter_map(string).for_each(|text| spelling.observe(&text, kind)),
    }
}
