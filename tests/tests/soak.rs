//! Mixed queries from 32 threads at once, many of them stopped at random. Answers stay right and memory flat.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pipewright::{CancelToken, Error, ErrorKind, Plan, Query, Table, query};
use pipewright_tests::allocator::{Counting, live};
use pipewright_tests::shop::{Customer, Order, customers, orders};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const THREADS: usize = 32;
const ROUNDS: usize = 10;
const KINDS: usize = 8;

struct Shop {
    orders: Table<Order>,
    customers: Vec<Customer>,
}

#[derive(Default)]
struct Limits {
    token: CancelToken,
    timeout: Option<Duration>,
    memory: Option<usize>,
}

impl Limits {
    fn run(&self, query: Query<impl Plan<Row = i64>>) -> Result<i64, Error> {
        let query = query.cancel_on(&self.token).timeout(self.timeout.unwrap_or(Duration::MAX));
        let rows = if let Some(bytes) = self.memory { query.memory_limit(bytes) } else { query }.run()?;
        Ok(checksum(rows))
    }
}

fn checksum(rows: impl IntoIterator<Item = i64>) -> i64 {
    rows.into_iter().fold(0, |sum, row| sum.wrapping_mul(31).wrapping_add(row))
}

fn ask(Shop { orders, customers }: &Shop, kind: usize, limits: &Limits) -> Result<i64, Error> {
    match kind {
        0 => limits.run(query! { from o in orders where o.quantity > 15 select o.id }),
        1 => limits.run(query! { from o in orders join c in customers on o.token == c.token select sum(c.id) }),
        2 => limits.run(query! { from o in orders group by o.note order by note nulls first select count() }),
        3 => limits.run(query! { from o in orders order by o.price desc select o.id }),
        4 => limits.run(query! { from o in orders select row_number() over (partition by o.region) }),
        5 => limits.run(query! { from a in orders where exists(from b in orders where b.id == a.id * 2)
        select count() }),
        6 => limits.run(query! { from o in orders group by half: o.id / 2 select half select count() }),
        _ => limits.run(query! {
            with recursive up = (from n in &[0_i64] union (from n in up where n < 50 select n + 1)) from n in up
                select sum(n)
        }),
    }
}

fn answers(orders: &[Order], customers: &[Customer]) -> [i64; KINDS] {
    let (mut notes, mut regions, mut by_price) = (BTreeMap::new(), BTreeMap::new(), Vec::from_iter(orders));
    orders.iter().for_each(|o| *notes.entry(&o.note).or_insert(0) += 1);
    by_price.sort_by_key(|o| std::cmp::Reverse(o.price));
    [
        checksum(orders.iter().filter(|o| o.quantity > 15).map(|o| o.id)),
        orders.iter().filter_map(|o| customers.iter().find(|c| c.token == o.token)).map(|c| c.id).sum(),
        checksum(notes.into_values()),
        checksum(by_price.iter().map(|o| o.id)),
        checksum(orders.iter().map(|o| *regions.entry(&o.region).and_modify(|count| *count += 1).or_insert(1))),
        orders.len() as i64 / 2,
        orders.len() as i64 / 2,
        1275,
    ]
}

/// Returns the queries that ended: with an answer, cancelled, timed out, and at their memory limit.
fn round(shop: &Shop, answers: &[i64], seed: usize, queries: usize) -> [usize; 4] {
    let (left, is_over, ends) = (AtomicUsize::new(queries), AtomicBool::new(false), Mutex::new([0; 4]));
    let tokens: [Mutex<CancelToken>; THREADS] = Default::default();
    let client = |number: usize| {
        let mut random = fastrand::Rng::with_seed((seed * THREADS + number) as u64);
        while left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            let (kind, mut limits) = (random.usize(..KINDS), Limits::default());
            match random.u8(..6) {
                0 | 1 => *tokens[number].lock().unwrap() = limits.token.clone(),
                2 => limits.timeout = Some(Duration::from_micros(random.u64(..3000))),
                3 => limits.memory = Some(random.usize(..400_000)),
                // The other thread may not be scheduled during any query of a short run.
                4 if random.u8(..8) == 0 => limits.token.cancel(),
                _ => {}
            }
            let end = match ask(shop, kind, &limits).map_err(|error| error.kind()) {
                Ok(answer) => (assert_eq!(answer, answers[kind], "query {kind}"), 0).1,
                Err(ErrorKind::Cancelled) if limits.token.is_cancelled() => 1,
                Err(ErrorKind::TimedOut) if limits.timeout.is_some() => 2,
                Err(ErrorKind::MemoryLimit) if limits.memory.is_some() => 3,
                Err(other) => panic!("query {kind} failed with {other:?}"),
            };
            ends.lock().unwrap()[end] += 1;
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            while !is_over.load(Relaxed) {
                tokens[random.usize(..THREADS)].lock().unwrap().cancel();
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        let clients = Vec::from_iter((0..THREADS).map(|number| scope.spawn(move || client(number))));
        let outcomes: Vec<_> = clients.into_iter().map(|client| client.join()).collect();
        is_over.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    ends.into_inner().unwrap()
}

/// `SOAK_QUERIES` sets their number.
#[test]
fn answers_stay_right_and_memory_stays_flat() {
    let queries = std::env::var("SOAK_QUERIES").map_or(500, |queries| queries.parse().unwrap());
    let (orders, customers) = (orders(20_000), customers());
    let (answers, shop) = (answers(&orders, &customers), Shop { orders: orders.into_iter().collect(), customers });
    let (mut ends, mut first) = ([0; 4], None);
    pipewright_tests::start_threads();
    for seed in 0..ROUNDS {
        ends.iter_mut().zip(round(&shop, &answers, seed, queries / ROUNDS)).for_each(|(all, more)| *all += more);
        let bytes = live();
        println!("{ends:?} answered, cancelled, timed out and out of memory; {bytes} bytes live");
        assert!(bytes < *first.get_or_insert(bytes) + (1 << 18), "memory grows");
    }
    assert!(ends.iter().all(|&count| count > 0));
}
