//! A `like` over texts that lie side by side. One search for a word of the pattern passes over most rows, where a search
//! in each would end before its vector loop begins.

use crate::chunk::Chunk;
use crate::encoding::distinct::Joined;
use crate::key::export::Export;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::typing::constant::Evaluated;
use crate::value::like::Pattern;

pub(super) struct Search<'a> {
    pub column: Export<'a>,
    pub pattern: &'a dyn Evaluated<Pattern>,
    pub is_negated: bool,
}

impl Search<'_> {
    /// Sets the mask to whether each row passes, and returns whether the pattern and the texts allowed that.
    pub fn test(&self, chunk: &Chunk, mask: &mut [bool], context: &Context) -> bool {
        // The kernel evaluates the pattern, when the first row reaches it.
        let Some((pattern, word)) = self.pattern.evaluated().and_then(|it| Some((it, it.inner_word()?))) else {
            return false;
        };
        let mut is_tested = false;
        self.column.joined_texts(chunk, &mut |Joined { bytes, bounds }| {
            context.note(Strategy::JoinedSearch);
            mask.fill(self.is_negated);
            let (bytes, mut row) = (&bytes[..bounds[mask.len()]], 0);
            while let Some(found) = word.find(&bytes[bounds[row]..]).map(|offset| bounds[row] + offset) {
                row += bounds[row + 1..].iter().take_while(|&&end| end <= found).count();
                mask[row] = pattern.has_words(&bytes[bounds[row]..bounds[row + 1]]) != self.is_negated;
                row += 1;
            }
            is_tested = true;
        });
        is_tested
    }
}
