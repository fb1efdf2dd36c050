//! One value on its way between a file and a field.

use std::borrow::Cow;

#[derive(Clone)]
pub enum Cell<'a> {
    Missing,
    Word(i64),
    Wide(i128),
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Self>),
    Struct(Vec<Self>),
    /// A value that no file can hold. The text completes "the value ..".
    Unfit(String),
}

impl<'a> Cell<'a> {
    /// For a type that is stored as text.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// It is unfit if one of them is.
    pub fn of_struct(cells: Vec<Self>) -> Self {
        Self::unfit_among(&cells).unwrap_or(Self::Struct(cells))
    }

    /// Likewise.
    pub(crate) fn of_list(cells: Vec<Self>) -> Self {
        Self::unfit_among(&cells).unwrap_or(Self::List(cells))
    }

    fn unfit_among(cells: &[Self]) -> Option<Self> {
        cells.iter().find(|cell| matches!(cell, Self::Unfit(_))).cloned()
    }

    /// Gives the cells of a struct, one after the other.
    pub fn into_fields(self) -> impl FnMut() -> Self + use<'a> {
        let mut cells = if let Self::Struct(cells) = self { cells } else { Vec::new() }.into_iter();
        move || cells.next().unwrap_or(Self::Missing)
    }

    /// Its size in a column.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<i64>()
            + match self {
                Self::Missing | Self::Word(_) | Self::Float(_) | Self::Unfit(_) => 0,
                Self::Wide(_) => size_of::<i64>(),
                Self::Text(text) => text.len(),
                Self::List(cells) | Self::Struct(cells) => cells.iter().map(Self::bytes).sum(),
            }
    }
}
