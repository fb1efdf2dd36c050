//! Finds for each row the first one with the same key.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::key::group::hashed::{HashedGroups, partition_of, partitions};
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::counting::scatter;

/// An array by key may have this many slots per row.
const SLOTS_PER_ROW: u64 = 4;

/// The rows are numbered through all pieces.
pub(super) fn first_of_each<'a>(pieces: Vec<KeyedRows<'a>>, rows: usize, context: &Context) -> Result<ChargedVec<u32>> {
    let firsts = ChargedVec::filled(0, rows, context)?.map(AtomicU32::new);
    let mut before = 0;
    let number = |piece: KeyedRows<'a>| {
        before += piece.rows.len as u32;
        (before - piece.rows.len as u32, piece)
    };
    let pieces: Vec<_> = pieces.into_iter().map(number).collect();
    let ranges = pieces.iter().filter_map(|(_, piece)| piece.ranges.first().filter(|_| piece.ranges.len() == 1));
    match ranges.copied().reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))) {
        Some((min, max)) if max.abs_diff(min) < rows as u64 * SLOTS_PER_ROW => {
            by_array(&pieces, min, max, &firsts, context)?
        }
        _ => by_partition(pieces, &firsts, context)?,
    }
    Ok(firsts.map(AtomicU32::into_inner))
}

fn by_array(
    pieces: &[(u32, KeyedRows<'_>)],
    min: i64,
    max: i64,
    firsts: &[AtomicU32],
    context: &Context,
) -> Result<()> {
    let slots = ChargedVec::from_fn(max.abs_diff(min) as usize + 1, context, |_| AtomicU32::new(u32::MAX))?;
    let slots = &slots[..];
    let rows_of = |piece: usize| {
        let words = pieces[piece].1.words[0].iter();
        (pieces[piece].0..).zip(words.map(move |word| &slots[word.wrapping_sub(min) as usize]))
    };
    context.fan_out(firsts.len(), pieces.len(), &|piece| {
        rows_of(piece)
            .filter(|(row, slot)| *row < slot.load(Relaxed))
            .for_each(|(row, slot)| _ = slot.fetch_min(row, Relaxed));
        Ok(())
    })?;
    context.fan_out(firsts.len(), pieces.len(), &|piece| {
        rows_of(piece).for_each(|(row, slot)| firsts[row as usize].store(slot.load(Relaxed), Relaxed));
        Ok(())
    })
}

/// A piece's rows in order of partition.
struct Scattered {
    starts: Vec<usize>,
    numbers: ChargedVec<u32>,
    /// Word by word.
    keys: ChargedVec<i64>,
}

fn partition(
    first: u32,
    piece: &KeyedRows<'_>,
    (hasher, count): (WordHasher, usize),
    context: &Context,
) -> Result<Scattered> {
    let (rows, width) = (piece.rows.len, piece.words.len());
    let (mut hashes, mut places) = (vec![0; rows], vec![0_u32; rows]);
    hasher.hash_columns(piece.words.iter().map(|words| &words[..]), &mut hashes);
    let (mut starts, mut numbers) = (vec![0; count + 1], ChargedVec::filled(0, rows, context)?);
    let partitions = hashes.iter().map(|&hash| partition_of(hash, count));
    scatter(partitions, &mut starts, |row, place| (numbers[place], places[row]) = (first + row as u32, place as u32));
    let mut keys = ChargedVec::filled(0, rows * width, context)?;
    for (column, words) in piece.words.iter().enumerate() {
        places.iter().zip(words.iter()).for_each(|(&place, &word)| keys[place as usize * width + column] = word);
    }
    Ok(Scattered { starts, numbers, keys })
}

fn by_partition(pieces: Vec<(u32, KeyedRows<'_>)>, firsts: &[AtomicU32], context: &Context) -> Result<()> {
    let (hasher, width, count) = (WordHasher::default(), pieces[0].1.words.len(), partitions(context));
    let pieces =
        context.map(firsts.len(), pieces, &|(first, piece)| partition(first, &piece, (hasher, count), context))?;
    let tasks = if firsts.len() < context.tuning().parallel_rows { 1 } else { count };
    context.fan_out(firsts.len(), tasks, &|task| {
        let (mut index, mut keys, mut groups) = (HashedGroups::new(hasher, width), ChargedVec::new(), Vec::new());
        let mut first_rows = ChargedVec::new();
        for piece in &pieces {
            context.check()?;
            let rows = piece.starts[task * count / tasks]..piece.starts[(task + 1) * count / tasks];
            index.assign_all(
                &piece.keys[rows.start * width..rows.end * width],
                rows.len(),
                &mut keys,
                &mut groups,
                context,
            )?;
            let first_rows = &mut *first_rows.reserve(rows.len(), context)?;
            for (&row, &group) in piece.numbers[rows].iter().zip(&groups) {
                first_rows.extend((group as usize == first_rows.len()).then_some(row));
                firsts[row as usize].store(first_rows[group as usize], Relaxed);
            }
        }
        Ok(())
    })
}
