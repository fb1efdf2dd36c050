//! One field of a chunk in untyped form. Tables and files are filled from these, a column at a time.

use super::distinct::{Strings, ValueList};
use super::integers::Decoded;
use super::text::Located;
use crate::chunk::Buffer;

/// The rows that are staged, or copied between columns, at a time. Their cells stay in the cache.
pub(crate) const STAGED_ROWS: usize = 1 << 10;

/// `present` is empty if all are. The word or index of a missing value means nothing.
#[derive(Clone, Copy)]
pub(crate) enum Cells<'a> {
    Words(Decoded<'a>),
    Texts(Located<'a>),
}

impl<'a> Cells<'a> {
    pub fn present(&self) -> &'a [bool] {
        let (Self::Words(Decoded { present, .. }) | Self::Texts(Located { present, .. })) = self;
        present
    }

    pub fn with_present(self, present: &'a [bool]) -> Self {
        match self {
            Self::Words(words) => Self::Words(Decoded { present, ..words }),
            Self::Texts(texts) => Self::Texts(Located { present, ..texts }),
        }
    }

    /// A text counts each time that it occurs.
    pub fn text_bytes(&self) -> usize {
        let Self::Texts(texts) = self else { return 0 };
        let length = |&index: &i64| texts.values.length(index as usize);
        if texts.present.is_empty() {
            return texts.indexes.iter().map(length).sum();
        }
        texts
            .indexes
            .iter()
            .zip(texts.present)
            .filter(|(_, is_present)| **is_present)
            .map(|(index, _)| length(index))
            .sum()
    }
}

#[inline(always)]
pub(crate) fn is_present(flags: &[bool], row: usize) -> bool {
    flags.get(row).is_none_or(|&flag| flag)
}

/// Adds the flags of `more` rows to those of `rows`. Either may be empty if none is missing, and then so are all.
pub(super) fn extend_flags(flags: &mut Vec<bool>, rows: usize, added: &[bool], more: usize) {
    if !flags.is_empty() || added.contains(&false) {
        flags.resize(rows, true);
        flags.extend_from_slice(added);
        flags.resize(rows + more, true);
    }
}

/// Cells that arrive one by one: all words, or all texts.
#[derive(Default)]
pub(crate) struct Staged {
    /// Or indexes into the strings.
    words: Vec<i64>,
    strings: Strings,
    /// It ends with the last value that is missing.
    present: Vec<bool>,
}

impl Staged {
    #[inline]
    pub fn push_word(&mut self, word: Option<i64>) {
        if word.is_none() {
            self.present.resize(self.words.len(), true);
            self.present.push(false);
        }
        self.words.push(word.unwrap_or(0));
    }

    #[inline]
    pub fn push_text(&mut self, text: Option<&str>) {
        self.push_word(text.map(|_| self.strings.len() as i64));
        text.into_iter().for_each(|text| self.strings.push(text));
    }

    #[cfg(feature = "arrow")]
    pub fn push_texts(&mut self, texts: super::distinct::Joined<'_>) {
        let first = self.strings.len();
        self.strings.extend_joined(texts);
        self.words.extend(first as i64..self.strings.len() as i64);
    }

    pub fn cells(&mut self, are_texts: bool) -> Cells<'_> {
        if !self.present.is_empty() {
            self.present.resize(self.words.len(), true);
        }
        let Self { words, strings, present } = self;
        if are_texts {
            Cells::Texts(Located { values: strings, indexes: words, present, is_dictionary: false })
        } else {
            Cells::Words(Decoded { words, present })
        }
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.strings.clear();
        self.present.clear();
    }
}

/// What one worker reads one field's cells into.
#[derive(Default)]
#[cfg_attr(not(feature = "arrow"), allow(dead_code, reason = "only a file's texts are copied"))]
pub(crate) struct CellBuffer {
    pub decoded: Buffer,
    pub staged: Staged,
    /// That of the morsel in hand.
    pub dictionary: Option<Strings>,
}
