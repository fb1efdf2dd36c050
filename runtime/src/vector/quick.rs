//! Sorting and selection that can be cancelled: a long slice is partitioned until `std` is quick with its parts.

use std::cmp::Ordering;

use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::run::context::{Context, STRIDE};

type Compare<'a, T> = &'a dyn Fn(&T, &T) -> Ordering;

pub(crate) fn sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering, context: &Context) -> Result<()> {
    let (mut part, mut waiting) = (items, Vec::new());
    loop {
        while part.len() > STRIDE {
            let (less, greater) = partition(part, &compare, context)?;
            let (below, above) = part.split_at_mut(greater);
            waiting.push(above);
            part = &mut below[..less];
        }
        part.sort_unstable_by(&compare);
        let Some(next) = waiting.pop() else { return Ok(()) };
        part = next;
        context.check()?;
    }
}

/// As [`sort`], on all threads.
pub(crate) fn sort_in_parallel<T: Send + Sync>(
    items: &mut [T],
    compare: impl Fn(&T, &T) -> Ordering + Sync,
    context: &Context,
) -> Result<()> {
    let (rows, mut parts) = (items.len(), vec![items]);
    while !parts.is_empty() {
        let halves = context.map(rows, parts, &|part| {
            if part.len() <= STRIDE {
                part.sort_unstable_by(&compare);
                return Ok(None);
            }
            let (less, greater) = partition(part, &compare, context)?;
            let (below, above) = part.split_at_mut(greater);
            Ok(Some([&mut below[..less], above]))
        })?;
        parts = halves.into_iter().flatten().flatten().collect();
    }
    Ok(())
}

/// Puts the item at `nth` in its sorted place, with no greater one before it and no less one after it.
pub(crate) fn select<T: Ord>(mut items: &mut [T], mut nth: usize, context: &Context) -> Result<()> {
    while items.len() > STRIDE {
        match partition(items, &T::cmp, context)? {
            (less, _) if nth < less => items = &mut items[..less],
            (_, greater) if nth >= greater => (items, nth) = (&mut items[greater..], nth - greater),
            _ => return Ok(()),
        }
    }
    items.select_nth_unstable(nth);
    Ok(())
}

/// Returns the bounds of some items that equal the pivot, which is random so that no input is slow.
fn partition<T>(items: &mut [T], compare: Compare<'_, T>, context: &Context) -> Result<(usize, usize)> {
    let len = items.len() - 1;
    items.swap(0, WordHasher::default().seed as usize % len);
    let (pivot, rest) = items.split_first_mut().expect("a long slice has items");
    let mut gather = |start: usize, wanted: Ordering| {
        let mut end = start;
        let each = |positions: std::ops::Range<usize>| {
            for position in positions.map(|position| start + position) {
                let is_wanted = compare(&rest[position], pivot) == wanted;
                rest.swap(end, position);
                end += usize::from(is_wanted);
            }
        };
        context.in_strides(len - start, each).map(|()| end)
    };
    let less = gather(0, Ordering::Less)?;
    // Few lesser items hint at many equal ones.
    let equal = if less < len / 8 { gather(less, Ordering::Equal)? } else { less };
    items.swap(0, less);
    Ok((less, equal + 1))
}

#[cfg(test)]
mod tests {
    use crate::run::context::{STRIDE, with_context};

    #[test]
    fn agrees_with_std() {
        let mut random = fastrand::Rng::with_seed(5);
        for values in [1, 3, 1000, u32::MAX] {
            let items: Vec<_> = (0..STRIDE * 3).map(|_| random.u32(..values)).collect();
            let (mut expected, mut sorted) = (items.clone(), items.clone());
            expected.sort_unstable();
            with_context(|context| super::sort(&mut sorted, u32::cmp, context)).unwrap();
            assert!(sorted == expected);
            sorted.clone_from(&items);
            with_context(|context| super::sort_in_parallel(&mut sorted, u32::cmp, context)).unwrap();
            assert!(sorted == expected);
            for nth in [0, random.usize(..items.len()), items.len() - 1] {
                let mut selected = items.clone();
                with_context(|context| super::select(&mut selected, nth, context)).unwrap();
                assert_eq!(selected[nth], expected[nth]);
                assert!(selected[..nth].iter().all(|item| *item <= expected[nth]));
            }
        }
    }
}
