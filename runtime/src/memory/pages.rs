//! Asks Linux for huge pages under large buffers, and gives it back free ones. Touching fresh small pages can cost more
//! than a query's own work.
#![allow(unsafe_code)]

/// Such a buffer holds a whole huge page, wherever it starts.
const LARGE: usize = 4 << 20;

#[inline]
pub(crate) fn prefer_huge<T>(buffer: &mut Vec<T>) {
    let bytes = buffer.capacity() * size_of::<T>();
    if bytes >= LARGE {
        advise(buffer.as_mut_ptr().cast(), bytes);
    }
}

/// Makes room for more items in a column of a table.
#[inline]
pub(crate) fn reserve_more<T>(column: &mut Vec<T>, more: usize) -> &mut Vec<T> {
    if column.capacity() - column.len() < more {
        column.reserve(more);
        prefer_huge(column);
    }
    column
}

/// Likewise for a column that is expected to reach this length, which then is seldom copied as it grows.
pub(crate) fn reserve_toward<T>(column: &mut Vec<T>, more: usize, expected: usize) {
    reserve_more(column, room_toward(column.len(), column.capacity(), more, expected));
}

/// The items to reserve for that. An expectation can be far off, so it is approached in steps.
pub(crate) fn room_toward(len: usize, capacity: usize, more: usize, expected: usize) -> usize {
    const MOST_GROWTH: usize = 32;
    let (needed, mut goal) = (len + more, expected.saturating_add(expected / 32));
    while goal / MOST_GROWTH > needed {
        goal /= MOST_GROWTH;
    }
    if capacity >= needed { more } else { goal.max(needed) - len }
}

/// As [`reserve_more`], for a column's text.
#[inline]
pub(crate) fn reserve_text(text: &mut String, more: usize) -> &mut String {
    if text.capacity() - text.len() < more {
        text.reserve(more);
        if text.capacity() >= LARGE {
            advise(text.as_mut_ptr(), text.capacity());
        }
    }
    text
}

#[cfg(target_os = "linux")]
fn advise(start: *mut u8, bytes: usize) {
    // SAFETY: `sysconf` has no preconditions. `MADV_HUGEPAGE` is a hint that changes neither the
    // contents of memory nor who may access it, so it is harmless on any range, and so is its failure.
    unsafe {
        // Whole pages, so that the allocator's mapping stays in one piece and can still be resized in place.
        let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *mut u8, _: usize) {}

/// glibc keeps what a thread has freed for that thread, so the steps of a query would else add up in resident memory.
pub(crate) fn return_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` has no preconditions, takes the allocator's locks, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
