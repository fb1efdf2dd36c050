//! A vector whose capacity is charged, and whose long copies can be cancelled.

use std::ops::{Deref, DerefMut};

use crate::base::error::Result;
use crate::memory::Charge;
use crate::memory::pages::prefer_huge;
use crate::run::context::{Context, STRIDE};

/// It derefs to a slice. The only way to its `Vec` is a [`Room`], which charges whatever that grows by.
pub(crate) struct ChargedVec<T> {
    items: Vec<T>,
    charge: Charge,
}

/// The capacity to grow to. It is charged beside the old one, since an allocator may have to copy.
fn next_capacity(charge: &mut Charge, needed: usize, capacity: usize, size: usize, context: &Context) -> Result<usize> {
    context.check()?;
    let next = needed.max(capacity.saturating_mul(2));
    charge.set(capacity.saturating_add(next).saturating_mul(size), context.meter())?;
    Ok(next)
}

/// As arguments, the items and what the closure holds are known not to overlap, so that stays in registers.
#[inline(never)]
fn fill<T>(items: &mut [T], first: usize, item: impl Fn(usize) -> T) {
    items.iter_mut().zip(first..).for_each(|(out, position)| *out = item(position));
}

impl<T> ChargedVec<T> {
    pub const fn new() -> Self {
        Self { items: Vec::new(), charge: Charge::NONE }
    }

    pub fn with_capacity(capacity: usize, context: &Context) -> Result<Self> {
        let mut held = Self::new();
        held.reserve(capacity, context)?;
        Ok(held)
    }

    /// Zeros cost no time here, since they come from the system as untouched pages.
    pub fn filled(item: T, len: usize, context: &Context) -> Result<Self>
    where
        T: Clone,
    {
        let charge = Charge::of(len.saturating_mul(size_of::<T>()), context.meter())?;
        let mut items = vec![item; len];
        prefer_huge(&mut items);
        Ok(Self { items, charge })
    }

    /// The items at the positions `0..len`.
    pub fn from_fn(len: usize, context: &Context, mut item: impl FnMut(usize) -> T) -> Result<Self> {
        let mut held = Self::with_capacity(len, context)?;
        context.in_strides(len, |positions| held.items.extend(positions.map(&mut item)))?;
        Ok(held)
    }

    /// Likewise, on all threads.
    pub fn from_fn_in_parallel(len: usize, context: &Context, item: impl Fn(usize) -> T + Copy + Sync) -> Result<Self>
    where
        T: Copy + Default + Send,
    {
        let mut items = Self::filled(T::default(), len, context)?;
        context.map(len, items.chunks_mut(STRIDE).enumerate().collect(), &|(part, items)| {
            fill(items, part * STRIDE, item);
            Ok(())
        })?;
        Ok(items)
    }

    /// The parts one after another, copied by all threads.
    pub fn joined<'p>(parts: impl Iterator<Item = &'p [T]> + Clone, context: &Context) -> Result<Self>
    where
        T: Copy + Default + Send + Sync + 'p,
    {
        let len = parts.clone().map(<[T]>::len).sum();
        let mut all = Self::filled(T::default(), len, context)?;
        let mut rest = &mut all[..];
        let strides = parts.flat_map(|part| part.chunks(STRIDE));
        let copies = strides.map(|from| (rest.split_off_mut(..from.len()).expect("the parts add up"), from)).collect();
        context.map(len, copies, &|(to, from): (&mut [T], &[T])| {
            to.copy_from_slice(from);
            Ok(())
        })?;
        Ok(all)
    }

    #[inline]
    pub fn reserve<'r>(&'r mut self, more: usize, context: &'r Context) -> Result<Room<'r, T>> {
        if self.items.capacity() - self.items.len() < more {
            self.grow(more, context)?;
        }
        Ok(Room { capacity: self.items.capacity(), vector: self, context })
    }

    #[inline(never)]
    fn grow(&mut self, more: usize, context: &Context) -> Result<()> {
        let (len, size) = (self.items.len(), size_of::<T>());
        let capacity = next_capacity(&mut self.charge, len.saturating_add(more), self.items.capacity(), size, context)?;
        self.items.reserve_exact(capacity - len);
        prefer_huge(&mut self.items);
        self.charge.set(capacity * size, context.meter())
    }

    pub fn copy_in(&mut self, items: &[T], context: &Context) -> Result<()>
    where
        T: Copy,
    {
        let mut own = self.reserve(items.len(), context)?;
        context.in_strides(items.len(), |positions| own.extend_from_slice(&items[positions]))
    }

    pub fn copy_of(items: &[T], context: &Context) -> Result<Self>
    where
        T: Copy,
    {
        let mut copy = Self::new();
        copy.copy_in(items, context).map(|()| copy)
    }

    pub fn gather(&self, positions: &[u32], context: &Context) -> Result<Self>
    where
        T: Copy,
    {
        Self::from_fn(positions.len(), context, |index| self[positions[index] as usize])
    }

    #[inline]
    pub fn push(&mut self, item: T, context: &Context) -> Result<()> {
        self.reserve(1, context).map(|mut items| items.push(item))
    }

    /// For a loop that has no context at hand, and whose caller has reserved.
    #[inline(always)]
    pub fn push_reserved(&mut self, item: T) {
        assert!(self.items.len() < self.items.capacity(), "room was reserved");
        self.items.push(item);
    }

    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn retain(&mut self, keeps: impl FnMut(&T) -> bool) {
        self.items.retain(keeps);
    }

    pub fn drain(&mut self) -> std::vec::Drain<'_, T> {
        self.items.drain(..)
    }

    pub fn move_in(&mut self, mut other: Self, context: &Context) -> Result<()> {
        let mut own = self.reserve(other.len(), context)?;
        if other.len() <= STRIDE {
            own.append(&mut other.items);
            return context.check();
        }
        let mut items = other.items.into_iter();
        context.in_strides(items.len(), |positions| own.extend(items.by_ref().take(positions.len())))
    }

    pub fn concat(mut parts: Vec<Self>, context: &Context) -> Result<Self> {
        if parts.len() == 1 {
            return Ok(parts.swap_remove(0));
        }
        let mut len = 0;
        for part in &parts {
            len += part.len();
        }
        let mut all = Self::with_capacity(len, context)?;
        for part in parts {
            all.move_in(part, context)?;
        }
        Ok(all)
    }

    /// For a conversion that reuses the allocation.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> ChargedVec<U> {
        ChargedVec { items: self.items.into_iter().map(convert).collect(), charge: self.charge }
    }

    /// The memory counts for the rest of the run.
    pub fn into_vec(self) -> Vec<T> {
        self.charge.keep();
        self.items
    }
}

impl<T> Default for ChargedVec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for ChargedVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for ChargedVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

/// A [`ChargedVec`] with spare capacity, as a `Vec`.
pub(crate) struct Room<'r, T> {
    vector: &'r mut ChargedVec<T>,
    /// What is charged.
    capacity: usize,
    context: &'r Context<'r>,
}

impl<T> Deref for Room<'_, T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.vector.items
    }
}

impl<T> DerefMut for Room<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.vector.items
    }
}

impl<T> Drop for Room<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.vector.items.capacity() != self.capacity {
            charge_late(&mut self.vector.charge, self.vector.items.capacity() * size_of::<T>(), self.context);
        }
    }
}

/// A refusal stops the query.
#[cold]
fn charge_late(charge: &mut Charge, bytes: usize, context: &Context) {
    context.stop().attempt(&mut || charge.set(bytes, context.meter()));
}

impl ChargedVec<u32> {
    /// The positions in `0..len` that pass the test.
    pub fn positions(len: usize, context: &Context, passes: impl Fn(usize) -> bool) -> Result<Self> {
        let mut positions = Self::new();
        for position in 0..len {
            context.pace(position)?;
            if passes(position) {
                positions.push(position as u32, context)?;
            }
        }
        Ok(positions)
    }
}

#[cfg(test)]
mod tests {
    use super::ChargedVec;
    use crate::base::error::ErrorKind;
    use crate::run::context::with_settings;
    use crate::run::settings::Settings;

    #[test]
    fn growth_beyond_what_was_reserved_is_charged() {
        let grown = |bytes: usize| {
            with_settings(&Settings { memory_limit: Some(1000), ..Settings::default() }, |context| {
                ChargedVec::new().reserve(1, context).unwrap().resize(bytes, 0_u8);
                context.stop().conclude().map_err(|error| error.kind())
            })
        };
        assert_eq!((grown(900), grown(1100)), (Ok(()), Err(ErrorKind::MemoryLimit)));
    }
}
