//! Memory follows what a query must keep, and not how many rows pass through it.

use pipewright::{query, stream};
use pipewright_tests::allocator::{Counting, peak};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MEGABYTE: usize = 1 << 20;

// One test, since the allocator counts the whole process.
#[test]
fn memory_is_bounded() {
    let keys = vec![7_i64; 50_000];
    let (count, bytes) = peak(|| query! { from a in &keys join b in &keys on a == b select count() }.one().unwrap());
    assert_eq!(count, 2_500_000_000);
    assert!(bytes < 100 * MEGABYTE, "an exploding join took {bytes} bytes");

    let texts = || stream((0..500_000).map(|n| format!("{n:0100}")));
    let (top, bytes) = peak(|| query! { from t in texts() order by t desc limit 1 }.threads(2).one().unwrap());
    assert!(top.ends_with("499999"));
    assert!(bytes < 8 * MEGABYTE, "the top of a 50 MB stream took {bytes} bytes");
}
