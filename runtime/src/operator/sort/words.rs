//! Sorts keys whose parts are all numbers, dates and the like, by packing each into one integer.

use std::cmp::Ordering;

use super::boundary::Boundary;
use super::packed::{KeyLayout, Packed};
use super::sample::{self, Bucketing};
use super::splitters::Splitters;
use super::{SortedRows, radix};
use crate::base::error::Result;
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

impl<'a> SortedRows<'a> {
    pub(super) fn sort_words(&self, pieces: &[KeyedRows<'a>], context: &Context) -> Result<()> {
        let (columns, is_strict) = ascending_end(pieces, usize::from(self.window.is_some()), context)?;
        if columns < pieces[0].words.len() {
            context.note(Strategy::Presorted);
        }
        if let Some(window) = self.window.as_ref().filter(|_| columns == 1) {
            let has_no_order = pieces[0].words.len() == 1;
            if (has_no_order || is_strict || !window.has_peers) && self.deal(window, has_no_order, context)? {
                return Ok(());
            }
        }
        let narrow = KeyLayout::new(pieces, columns, u64::BITS);
        if narrow.is_exact {
            context.note(Strategy::PackedSort);
            return self.sort_packed::<u64>(&narrow, is_strict, context);
        }
        let wide = KeyLayout::new(pieces, columns, u128::BITS);
        context.note(if wide.is_exact { Strategy::WideSort } else { Strategy::PrefixSort });
        self.sort_packed::<u128>(&wide, is_strict, context)
    }

    fn sort_packed<T: Packed>(&self, layout: &KeyLayout<'_, 'a>, are_distinct: bool, context: &Context) -> Result<()> {
        let keys = WordKeys { layout, splitters: splitters::<T>(layout, context) };
        let sorted = sample::sort(&keys, layout.pieces, context)?;
        if let Some(window) = &self.window {
            let seeks_peers = window.has_peers && !are_distinct;
            let is_whole = layout.is_exact && layout.columns == layout.pieces[0].words.len();
            let sorted = &sorted[..];
            let (places, class_shift) = (layout.places, layout.first_shift());
            let boundaries = ChargedVec::from_fn_in_parallel(sorted.len(), context, move |position| {
                let (a, b) = (sorted[position.saturating_sub(1)], sorted[position]);
                let are_peers = seeks_peers && places.ties(a, b) && (is_whole || layout.compare(a, b).is_eq());
                Boundary::new(position == 0 || (a ^ b) >> class_shift != T::default(), !are_peers)
            });
            let _ = window.boundaries.set(boundaries?);
        }
        self.pick(layout.pieces, layout.places, &sorted, context)
    }
}

/// The first column, from `least` on, after which the words ascend as the rows come, and whether no two rows tie in
/// those. The sort is stable, so it can leave them out. A log has such a time, and a table such an id.
fn ascending_end(pieces: &[KeyedRows<'_>], least: usize, context: &Context) -> Result<(usize, bool)> {
    let width = pieces[0].words.len();
    for first in least..width {
        let seam = |pair: &[KeyedRows<'_>]| {
            let lasts = pair[0].words[first..].iter().map(|words| words[words.len() - 1]);
            lasts.cmp(pair[1].words[first..].iter().map(|words| words[0]))
        };
        let mut worst = pieces.windows(2).map(seam).fold(worst_step(&pieces[0], first), Ordering::max);
        if worst.is_le() {
            let rest = context
                .map(KeyedRows::count(pieces), pieces[1..].iter().collect(), &|piece| Ok(worst_step(piece, first)));
            worst = rest?.into_iter().fold(worst, Ordering::max);
        }
        if worst.is_le() {
            return Ok((first, worst.is_lt()));
        }
    }
    Ok((width, false))
}

/// The greatest order of a row to the next, by the columns from `first` on.
fn worst_step(piece: &KeyedRows<'_>, first: usize) -> Ordering {
    let (leading, mut worst) = (&piece.words[first][..], Ordering::Less);
    for row in (1..leading.len()).filter(|&row| leading[row - 1] >= leading[row]) {
        let words = |row: usize| piece.words[first..].iter().map(move |words| words[row]);
        worst = worst.max(words(row - 1).cmp(words(row)));
        if worst.is_gt() {
            break;
        }
    }
    worst
}

fn splitters<T: Packed>(layout: &KeyLayout<'_, '_>, context: &Context) -> Splitters<T> {
    let pack = |(piece, row)| {
        let mut key = [T::default()];
        layout.pack(piece, row, &mut key);
        key[0]
    };
    let mut samples = Vec::from_iter(sample::draw(layout.pieces, context).into_iter().map(pack));
    samples.sort_unstable();
    // Keys whose order is still open must share a bucket.
    let open_bits = if layout.is_exact { 0 } else { layout.places.bits };
    Splitters::new(sample::thin(samples).map(|key| key >> open_bits << open_bits).collect())
}

struct WordKeys<'l, 'p, 'a, T> {
    layout: &'l KeyLayout<'p, 'a>,
    splitters: Splitters<T>,
}

impl<T: Packed> Bucketing for WordKeys<'_, '_, '_, T> {
    type Key = T;

    fn buckets(&self) -> usize {
        self.splitters.buckets()
    }

    fn find_buckets(&self, piece: usize, first: usize, spare: &mut [T], buckets: &mut [u16]) {
        self.layout.pack(piece, first, spare);
        self.splitters.find(spare, buckets);
    }

    fn pack(&self, piece: usize, first: usize, _: &[u16], keys: &mut [T]) {
        self.layout.pack(piece, first, keys);
    }

    fn sort_bucket(&self, _: usize, keys: &mut [T], context: &Context) -> Result<()> {
        let layout = self.layout;
        radix::sort(keys, layout.lowest_bit, &mut ChargedVec::new(), context)?;
        if layout.is_exact {
            return Ok(());
        }
        for (step, ties) in keys.chunk_by_mut(|&a, &b| layout.places.ties(a, b)).enumerate() {
            context.pace(step)?;
            if ties.len() > 1 {
                quick::sort(ties, |&a, &b| layout.compare(a, b).then(a.cmp(&b)), context)?;
            }
        }
        Ok(())
    }
}
