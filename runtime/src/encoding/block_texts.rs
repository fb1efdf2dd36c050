//! A column of strings that changes. Its first distinct values form a dictionary, and each block holds any others itself.

use std::sync::Arc;

use super::dictionary::Shared;
use super::distinct::{Strings, ValueList};
use super::integers::{Integers, ZONE_ROWS};
use super::text::Texts;

/// The dictionary only grows, and a write after a snapshot may copy it, so it stays about as small as a block.
const MOST_ENTRIES: usize = 1 << 14;
const MOST_BYTES: usize = 1 << 19;

/// A block drops its replaced strings once they are half of it, and at least this many bytes.
const LEAST_GARBAGE: usize = 1 << 12;

#[derive(Clone, Default)]
pub struct BlockTexts {
    /// Always a dictionary. From [`MOST_ENTRIES`] on, its codes count through the strings of the row's block.
    texts: Texts,
    /// By block; it ends with the last that has had any.
    own: Vec<Arc<OwnStrings>>,
}

#[derive(Clone, Default)]
struct OwnStrings {
    strings: Strings,
    garbage: usize,
}

impl BlockTexts {
    /// The column, if all its rows are in the dictionary.
    pub(crate) fn as_dictionary(&self) -> Option<&Texts> {
        self.own.is_empty().then_some(&self.texts)
    }

    #[inline(always)]
    pub(crate) fn parts(&self) -> (&Strings, &Integers) {
        let Texts::Dictionary { values, codes, .. } = &self.texts else { unreachable!("it keeps its dictionary") };
        (values, codes)
    }

    fn codes_mut(&mut self) -> &mut Integers {
        let Texts::Dictionary { codes, .. } = &mut self.texts else { unreachable!("it keeps its dictionary") };
        Arc::make_mut(codes)
    }

    /// The row is asked for only if its code is beyond the dictionary.
    #[inline(always)]
    pub(crate) fn text<'a>(&'a self, dictionary: &'a Strings, code: i64, row: impl FnOnce() -> usize) -> &'a str {
        match (code as usize).checked_sub(MOST_ENTRIES) {
            None => dictionary.get(code as usize),
            Some(index) => self.own[row() / ZONE_ROWS].strings.get(index),
        }
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        let (dictionary, codes) = self.parts();
        codes.get(row).map(|code| self.text(dictionary, code, || row))
    }

    pub(crate) fn push(&mut self, text: Option<&str>) {
        let code = text.map(|text| self.code_of(text, self.parts().1.len()));
        self.codes_mut().push_to_blocks(code);
    }

    pub(crate) fn set(&mut self, row: usize, text: Option<&str>) {
        if self.get(row) != text {
            self.discard(row);
            let code = text.map(|text| self.code_of(text, row));
            self.codes_mut().set_in_blocks(row, code);
            self.compact(row / ZONE_ROWS);
        }
    }

    pub(crate) fn pop(&mut self) {
        let last = self.parts().1.len() - 1;
        self.discard(last);
        self.codes_mut().pop_from_blocks();
        self.compact(last / ZONE_ROWS);
        if last.is_multiple_of(ZONE_ROWS) && self.own.len() > last / ZONE_ROWS {
            // The codes' bounds may still reach beyond the dictionary, so the list does not become empty.
            self.own[last / ZONE_ROWS] = Arc::default();
        }
    }

    fn code_of(&mut self, text: &str, row: usize) -> i64 {
        let Texts::Dictionary { values, index, .. } = &mut self.texts else { unreachable!("it keeps its dictionary") };
        if values.len() < MOST_ENTRIES && values.used_bytes() + text.len() <= MOST_BYTES {
            return index.code_of(text, &mut Shared::Still(values)).into();
        }
        index.find(text, values).map_or_else(
            |_| {
                self.own.resize_with(self.own.len().max(row / ZONE_ROWS + 1), Arc::default);
                let strings = &mut Arc::make_mut(&mut self.own[row / ZONE_ROWS]).strings;
                strings.push(text);
                (MOST_ENTRIES + strings.len() - 1) as i64
            },
            i64::from,
        )
    }

    fn discard(&mut self, row: usize) {
        if let Some(index) = self.parts().1.get(row).and_then(|code| (code as usize).checked_sub(MOST_ENTRIES)) {
            let own = Arc::make_mut(&mut self.own[row / ZONE_ROWS]);
            own.garbage += own.strings.length(index) + size_of::<usize>();
        }
    }

    fn compact(&mut self, block: usize) {
        let is_due = |own: &&mut Arc<OwnStrings>| own.garbage >= LEAST_GARBAGE.max(own.strings.used_bytes() / 2);
        let Some(old) = self.own.get_mut(block).filter(is_due).map(std::mem::take) else { return };
        let (mut strings, codes) = (Strings::default(), self.codes_mut());
        for row in block * ZONE_ROWS..codes.len().min((block + 1) * ZONE_ROWS) {
            if let Some(index) = codes.get(row).and_then(|code| (code as usize).checked_sub(MOST_ENTRIES)) {
                codes.set_in_blocks(row, Some((MOST_ENTRIES + strings.len()) as i64));
                strings.push(old.strings.get(index));
            }
        }
        self.own[block] = Arc::new(OwnStrings { strings, garbage: 0 });
    }
}
