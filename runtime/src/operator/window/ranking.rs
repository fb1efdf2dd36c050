//! The window functions that depend only on a row's position.

use super::peers::{Boundaries, Partitions};
use crate::base::buffers::sized;
use crate::base::error::{Error, ErrorKind, Result};
use crate::chunk::{Buffer, Chunk};

#[derive(Clone, Copy)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    Tiles(usize),
}

impl Ranking {
    pub fn tiles(tiles: i64) -> Result<Self> {
        if tiles < 1 {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("`ntile` needs at least one tile, and got {tiles}"),
            ));
        }
        Ok(Self::Tiles(tiles.try_into().unwrap_or(usize::MAX)))
    }
}

pub struct RankingField<'a> {
    pub(super) partitions: &'a Partitions<'a>,
    pub(super) ranking: Ranking,
}

impl RankingField<'_> {
    /// In a loop of their own, the lookups of many rows miss the cache together.
    pub fn read<'c>(&'c self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> RankingReader<'c> {
        let (layout, numbers) = (&*self.partitions.layout(), chunk.ids(self.partitions.number));
        let (Boundaries { partitions, peers, .. }, out) = (layout, sized(&mut buffer.words, numbers.len()));
        macro_rules! map {
            (|$position:ident, $partition:ident| $from_zero:expr) => {
                layout.map(
                    numbers,
                    out,
                    #[inline(always)]
                    |$position| {
                        let $partition = partitions.around($position);
                        $from_zero as i64 + 1
                    },
                )
            };
        }
        match self.ranking {
            Ranking::RowNumber => map!(|position, partition| position - partition.start),
            Ranking::Rank => map!(|position, partition| peers.around(position).start - partition.start),
            Ranking::DenseRank => map!(|position, partition| peers.run_of(position) - peers.run_of(partition.start)),
            Ranking::Tiles(tiles) => {
                map!(|position, partition| tile(position - partition.start, partition.len(), tiles))
            }
        }
        RankingReader(out)
    }
}

/// The first tiles have one row more.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
}

pub struct RankingReader<'a>(&'a [i64]);

impl RankingReader<'_> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> Result<i64> {
        Ok(self.0[position])
    }
}
