//! The window functions that depend only on a row's position.

use super::peers::{Boundaries, Partitions};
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
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> RankingReader<'c> {
        RankingReader {
            layout: self.partitions.layout(),
            ranking: self.ranking,
            numbers: chunk.ids(self.partitions.number),
        }
    }
}

pub struct RankingReader<'a> {
    layout: &'a Boundaries,
    ranking: Ranking,
    numbers: &'a [u32],
}

impl RankingReader<'_> {
    #[inline]
    pub fn get(&self, position: usize) -> Result<i64> {
        let Boundaries { positions, partitions, peers } = self.layout;
        let number = self.numbers[position];
        let position = *positions.get(number as usize).unwrap_or(&number) as usize;
        let partition = partitions.around(position);
        let row = position - partition.start;
        let from_zero = match self.ranking {
            Ranking::RowNumber => row,
            Ranking::Rank => peers.around(position).start - partition.start,
            Ranking::DenseRank => peers.run_of(position) - peers.run_of(partition.start),
            Ranking::Tiles(tiles) => {
                // The first tiles have one row more.
                let (size, larger) = (partition.len() / tiles, partition.len() % tiles);
                if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
            }
        };
        Ok(from_zero as i64 + 1)
    }
}
