//! *Kernels*: the loops that `query!` emits around the user's expressions, called once per chunk.
//!
//! The functions here return their argument. They give a closure its signature, so that the
//! emitted code needs no type annotations.

use crate::aggregate::Place;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::exchange::columns::Rows;
use crate::exchange::ranges::Router;
use crate::exchange::task::Task;
use crate::key::index::SoughtKeys;
use crate::key::sort::entries::Entries;
use crate::key::words::Words;
use crate::operator::unnest::Items;
use crate::typing::bounds::BoundsTest;

#[inline(always)]
pub fn predicate_kernel<F: Fn(&Chunk, &mut Scratch, &mut [bool]) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn bounds_kernel<F: Fn(&Chunk, &mut Scratch, &mut BoundsTest) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn seek_kernel<F: Fn(&Chunk, &mut Scratch, &mut SoughtKeys) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn key_kernel<F: Fn(&Chunk, &mut Scratch, &mut Words) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn update_kernel<S, F: Fn(&Chunk, &mut Scratch, &[u32], Place, &mut [S]) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn sort_kernel<K, F: Fn(&Chunk, &mut Scratch, &mut Entries<K>) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn project_kernel<R, F: Fn(&Chunk, &mut Scratch, &mut Vec<R>) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn unnest_kernel<T, F: Fn(&Chunk, &mut Scratch, &mut Items<'_, T>) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

/// The number is the place of the chunk's first row.
#[inline(always)]
pub fn hash_kernel<F: Fn(&Chunk, &mut Scratch, i64, &mut [u64]) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

/// Likewise.
#[inline(always)]
pub fn carry_kernel<F: Fn(&Chunk, &mut Scratch, i64, &mut Rows) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

#[inline(always)]
pub fn route_kernel<K, F: Fn(&Chunk, &mut Scratch, &mut Router<'_, K>) -> Result<()> + Sync>(kernel: F) -> F {
    kernel
}

/// No kernel, but the closure that declares and drives the pipelines of a stage.
#[inline(always)]
pub fn stage_body<F: Fn(&Task<'_>) -> Result<()>>(body: F) -> F {
    body
}
