//! One filter of the keys that all processes have on one side of a join.
//!
//! Each builds one slice of it, so that no process gets more than its share of the keys.

use std::rc::Rc;

use super::Spread;
use super::peers::{Topic, out_of_step};
use crate::base::error::Result;
use crate::exchange::hash::{Bits, KeyBits};
use crate::memory::allowance::Loan;
use crate::run::context::Context;
use crate::run::link::Portion;

/// Every process gets all of it, however many there are.
const MOST_FILTER_BYTES: usize = 1 << 26;

impl Spread<'_> {
    /// `keys` is the number in all processes. There is no filter if it would take too much of any one's memory.
    pub(super) fn share_keys(
        &self,
        keys: usize,
        (hashes, loan): (Vec<Bits>, Loan),
        context: &Context,
    ) -> Result<Option<Rc<KeyBits>>> {
        let Portion { rank, ranks } = self.process();
        let slice = KeyBits::len_for(keys, self.task_bytes.get() / 16).div_ceil(ranks);
        if slice * ranks * size_of::<u64>() > (self.task_bytes.get() / 8).min(MOST_FILTER_BYTES) {
            return Ok(None);
        } else if keys == 0 {
            return Ok(Some(Rc::new(KeyBits::of(&[], 0, loan))));
        }
        let mut letters = vec![Vec::new(); ranks];
        for hash in hashes {
            letters[KeyBits::place(hash, slice * ranks).0 / slice].extend(hash.0.to_le_bytes());
        }
        let mut words = vec![0_u64; slice];
        for (from, letter) in self.swap(letters, context)?.iter().enumerate() {
            for &hash in letter.as_chunks().0 {
                let (index, mask) = KeyBits::place(Bits(u32::from_le_bytes(hash)), slice * ranks);
                *words.get_mut(index.wrapping_sub(rank * slice)).ok_or_else(|| out_of_step(from))? |= mask;
            }
        }
        let slices = self.swap(vec![words.drain(..).flat_map(u64::to_le_bytes).collect(); ranks], context)?;
        if let Some(from) = slices.iter().position(|bytes| bytes.len() != slice * size_of::<u64>()) {
            return Err(out_of_step(from));
        }
        words.extend(slices.iter().flat_map(|bytes| bytes.as_chunks().0).map(|&word| u64::from_le_bytes(word)));
        Ok(Some(Rc::new(KeyBits::new(words, loan))))
    }

    fn swap(&self, letters: Vec<Vec<u8>>, context: &Context) -> Result<Vec<Vec<u8>>> {
        let rank = self.process().rank;
        let bytes = |letters: &[Vec<u8>]| letters.iter().map(Vec::len).sum::<usize>() - letters[rank].len();
        let (sent, letters) = (bytes(&letters), self.peers.deal(Topic::Keys, letters)?);
        context.record(|recorder, pipeline| {
            recorder.add_to_part(pipeline, |part| {
                (part.sent_bytes, part.received_bytes) =
                    (part.sent_bytes + sent, part.received_bytes + bytes(&letters));
            });
        });
        Ok(letters)
    }
}
