//! Finds the code of a text in a column's dictionary.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::distinct::{Strings, ValueList};
use crate::base::hash::mix;

#[derive(Clone, Default)]
pub struct Index {
    /// Each code with its hash, so that neither growth nor a near miss reads the texts.
    codes: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// Strings that are made one's own at the first change, and not at each.
pub(super) enum Shared<'a> {
    Still(&'a mut Arc<Strings>),
    Own(&'a mut Strings),
    Changing,
}

impl Shared<'_> {
    #[inline(always)]
    fn get(&self) -> &Strings {
        match self {
            Self::Still(strings) => strings,
            Self::Own(strings) => strings,
            Self::Changing => unreachable!("a change has ended"),
        }
    }

    fn push(&mut self, text: &str) {
        let strings = match std::mem::replace(self, Self::Changing) {
            Self::Still(strings) => Arc::make_mut(strings),
            Self::Own(strings) => strings,
            Self::Changing => unreachable!("a change has ended"),
        };
        strings.push(text);
        *self = Self::Own(strings);
    }
}

#[inline(always)]
fn spread(hash: u32) -> u64 {
    mix(0, hash.into())
}

impl Index {
    /// The text's code, or else its hash.
    #[inline(always)]
    pub(super) fn find(&self, text: &str, strings: &Strings) -> Result<u32, u32> {
        let packed = Strings::packed(text);
        let hash = match packed {
            Some([first, second]) => self.hasher.hash_one((first, second)),
            None => self.hasher.hash_one(text.as_bytes()),
        } as u32;
        // Short texts are compared as words, which needs no call.
        let is_equal = |known: &str| if packed.is_some() { Strings::packed(known) == packed } else { known == text };
        let is_same = |&(code, own): &(u32, u32)| own == hash && is_equal(strings.get(code as usize));
        self.codes.find(spread(hash), is_same).map(|&(code, _)| code).ok_or(hash)
    }

    /// The text is added if it is new.
    #[inline]
    pub(super) fn code_of(&mut self, text: &str, values: &mut Shared<'_>) -> u32 {
        let strings = values.get();
        let hash = match self.find(text, strings) {
            Ok(code) => return code,
            Err(hash) => hash,
        };
        let code = strings.len() as u32;
        self.codes.insert_unique(spread(hash), (code, hash), |&(_, hash)| spread(hash));
        values.push(text);
        code
    }
}
