//! A whole key, for the rows of a chunk.

use super::part::{KeyPart, width};
use super::words::{Mark, Words};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::run::context::Context;

/// A worker's buffers for a whole key.
#[derive(Default)]
pub(crate) struct Keys {
    pub columns: smallvec::SmallVec<[Words; 1]>,
    /// The rows that can match: those with a word in every part.
    usable: Vec<bool>,
    all_usable: bool,
}

impl Keys {
    pub fn evaluate(
        &mut self,
        parts: &[&KeyPart<'_>],
        chunk: &Chunk,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<()> {
        self.columns.resize_with(width(parts), Words::default);
        self.all_usable = true;
        let mut rest = &mut self.columns[..];
        for part in parts {
            let columns;
            (columns, rest) = rest.split_at_mut(part.width());
            part.evaluate(chunk, scratch, &mut columns[0], context)?;
            if let Some(marks) = columns[0].marks() {
                let usable = sized(&mut self.usable, chunk.len());
                if std::mem::take(&mut self.all_usable) {
                    usable.fill(true);
                }
                let tolerated = if part.keeps_missing { Mark::Missing } else { Mark::Present };
                for (usable, &mark) in usable.iter_mut().zip(marks) {
                    *usable &= (mark == Mark::Present) | (mark == tolerated);
                }
            }
            if let [words, flags] = columns {
                flags.flag_missing(words);
            }
        }
        Ok(())
    }

    /// Clears the mask for the rows that can match nothing.
    pub fn mask_unusable(&self, mask: &mut [bool]) {
        if !self.all_usable {
            mask.iter_mut().zip(&self.usable).for_each(|(passes, &usable)| *passes &= usable);
        }
    }

    pub fn all_usable(&self) -> bool {
        self.all_usable
    }
}
