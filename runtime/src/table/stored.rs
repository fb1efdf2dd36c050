//! Finished columns, on their way into a table or a file.

use std::sync::Arc;

use crate::encoding::integers::Integers;
use crate::encoding::text::Texts;

/// A finished column.
pub enum Stored {
    Integers(Arc<Integers>),
    Texts(Texts),
}

pub(crate) struct Gathered {
    pub rows: usize,
    pub columns: Vec<(&'static str, Stored)>,
}

impl Gathered {
    pub fn take(&mut self, name: &str) -> Stored {
        let position = self.columns.iter().position(|column| column.0 == name).expect("a literal names every field");
        self.columns.swap_remove(position).1
    }
}
