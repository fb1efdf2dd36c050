//! The calling thread and the helpers that rayon lends it.
//!
//! A thread posts a borrowed [`Job`] on a board and works on it; helpers are detached rayon jobs
//! that visit whatever is posted. The poster waits only for helpers that are inside its job, and
//! on a plain condition variable. Rayon's own `scope` would wait for helpers that have not
//! started, and run unrelated jobs meanwhile, which can deadlock on a mutex that the caller holds.
//!
//! Lending a borrowed job to a detached helper takes `unsafe`.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use crate::base::buffers::ShortVec;
use crate::base::locks::lock;

/// How long a helper keeps its thread before other rayon jobs get a chance.
const TIME_SLICE: Duration = Duration::from_millis(4);

/// How long a thread looks for more of a running query's work before it sleeps. Waking one can take
/// milliseconds, when the system puts it on the core of the thread that woke it.
const LINGER: Duration = Duration::from_micros(500);

/// Work that several threads can take steps of.
pub(crate) trait Job: Sync {
    fn step(&self, turn: Turn) -> Step;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Worked,
    /// Nothing to do until [`Team::wake`] is called.
    Idle,
    /// Nothing is left to start.
    Done,
}

/// How long the thread that takes a step may stay.
#[derive(Clone, Copy)]
pub(crate) struct Turn(Option<Instant>);

impl Turn {
    const UNLIMITED: Self = Self(None);

    /// Long enough that waking a helper costs little beside it.
    pub fn trial() -> Self {
        Self(Some(Instant::now() + LINGER))
    }

    pub fn is_over(self) -> bool {
        self.0.is_some_and(|end| Instant::now() >= end)
    }
}

pub(crate) struct Team<'a> {
    /// `None` stands for the current one.
    pool: Option<&'a ThreadPool>,
    shared: Arc<Shared>,
    threads: OnceLock<usize>,
    most_threads: usize,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    changed: Condvar,
}

#[derive(Default)]
struct Board {
    /// In order of posting, so a job's nested jobs follow it.
    postings: ShortVec<Posting>,
    posted: u64,
    /// Helpers that are queued or running.
    helpers: usize,
    /// Counts the times that work may have appeared, so that no wake-up is lost.
    epoch: u64,
    sleepers: usize,
    is_dismissed: bool,
}

struct Posting {
    id: u64,
    /// `None` once the poster has begun to retract it.
    job: Option<JobPointer>,
    visitors: usize,
}

#[derive(Clone, Copy)]
struct JobPointer(*const dyn Job);

// SAFETY: it stands for a `&dyn Job`, and `Job` is `Sync`.
unsafe impl Send for JobPointer {}

thread_local! {
    /// Whether this thread is inside some query's job.
    static BUSY: Cell<bool> = const { Cell::new(false) };
    /// While a helper on this thread makes way for another rayon job: the helpers that came up in its place.
    static PASSED_OVER: RefCell<Option<Vec<Arc<Shared>>>> = const { RefCell::new(None) };
}

impl<'a> Team<'a> {
    pub fn new(threads: Option<usize>, most_threads: usize, pool: Option<&'a ThreadPool>) -> Self {
        let threads = threads.map_or_else(OnceLock::new, |threads| OnceLock::from(threads.min(most_threads)));
        Self { pool, shared: Arc::default(), threads, most_threads }
    }

    /// Asked for only when there is work to share, since asking rayon starts its threads.
    pub fn threads(&self) -> usize {
        let of_pool = || self.pool.map_or_else(rayon::current_num_threads, ThreadPool::current_num_threads);
        *self.threads.get_or_init(|| of_pool().min(self.most_threads))
    }

    /// As [`Self::threads`] once that has been asked for, and else one.
    pub fn known_threads(&self) -> usize {
        self.threads.get().copied().unwrap_or(1)
    }

    /// Works on `job` until it is done and no helper is inside it. It has work for `width` threads.
    pub fn run(&self, job: &dyn Job, width: usize) {
        let _busy = Busy::enter();
        let posted = self.shared.post(job);
        self.wake(width);
        loop {
            let epoch = lock(&self.shared.board).epoch;
            match job.step(Turn::UNLIMITED) {
                Step::Done => return,
                Step::Worked => {}
                Step::Idle if self.shared.visit(posted.id + 1, Turn::UNLIMITED) => {}
                Step::Idle => drop(self.shared.sleep_while(|board| board.epoch == epoch)),
            }
        }
    }

    /// Says that work has appeared or ended, and that there is now enough for `width` threads.
    pub fn wake(&self, width: usize) {
        let wanted = if width > 1 { width.min(self.threads()) - 1 } else { 0 };
        let mut board = lock(&self.shared.board);
        board.epoch += 1;
        let missing = wanted.saturating_sub(board.helpers);
        board.helpers += missing;
        self.shared.notify(board);
        for _ in 0..missing {
            let shared = Arc::clone(&self.shared);
            match self.pool {
                Some(pool) => pool.spawn(|| helper(shared)),
                None => rayon::spawn(|| helper(shared)),
            }
        }
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        lock(&self.shared.board).is_dismissed = true;
    }
}

/// Whether this thread is at work for some query.
#[cfg(feature = "cluster")]
pub(crate) fn is_busy() -> bool {
    BUSY.get()
}

fn helper(shared: Arc<Shared>) {
    // A user's expression that waits inside rayon can pick this job up, while the frames
    // below hold locks that the helper would need.
    if BUSY.get() {
        lock(&shared.board).helpers -= 1;
        return;
    }
    if PASSED_OVER.with_borrow_mut(|passed| passed.as_mut().map(|passed| passed.push(Arc::clone(&shared)))).is_some() {
        return;
    }
    while shared.help(Turn(Some(Instant::now() + TIME_SLICE))) {
        let passed_over = make_way();
        // The newest job runs first, so the helpers take turns.
        if !passed_over.is_empty() {
            let queue = std::iter::once(shared).chain(passed_over.into_iter().rev());
            return queue.for_each(|shared| rayon::spawn(|| helper(shared)));
        }
    }
}

/// Runs one rayon job that is no helper, if one waits, and returns the helpers that were queued before it.
/// Rayon looks at jobs from outside its pool last, so helpers that only queued again could starve them.
fn make_way() -> Vec<Arc<Shared>> {
    PASSED_OVER.set(Some(Vec::new()));
    let passed_over = || PASSED_OVER.with_borrow(|passed| passed.as_ref().map_or(0, Vec::len));
    loop {
        let before = passed_over();
        rayon::yield_now();
        if passed_over() == before {
            return PASSED_OVER.take().unwrap_or_default();
        }
    }
}

impl Shared {
    /// Visits jobs until the turn is over (`true`) or none has work, when the helper retires.
    fn help(&self, turn: Turn) -> bool {
        let _busy = Busy::enter();
        while !turn.is_over() {
            let epoch = lock(&self.board).epoch;
            if !self.visit(0, turn) {
                let mut board = self.linger(|board| board.epoch == epoch && !board.is_dismissed);
                if board.epoch == epoch {
                    board.helpers -= 1;
                    return false;
                }
            }
        }
        true
    }

    fn post<'a>(&'a self, job: &'a dyn Job) -> Posted<'a> {
        // SAFETY: this changes only the lifetime bound of the pointee. `visit` says why the
        // pointer is never followed after `'a`.
        let job = unsafe { std::mem::transmute::<*const (dyn Job + 'a), *const dyn Job>(job) };
        let mut board = lock(&self.board);
        board.posted += 1;
        let id = board.posted;
        board.postings.push(Posting { id, job: Some(JobPointer(job)), visitors: 0 });
        Posted { shared: self, id }
    }

    /// Takes one step of the newest job that has work, among those with an id of at least `first`.
    fn visit(&self, first: u64, turn: Turn) -> bool {
        let mut below = u64::MAX;
        while let Some((job, visitor)) = self.enter(first..below) {
            below = visitor.id;
            // SAFETY: `enter` counted this visitor under the board's lock, while the job was still
            // posted. `Posted::drop` takes the job off and then blocks until the count is zero,
            // and `Team::run` owns the `Posted` on its stack, within the borrow of the job, whether
            // it returns or unwinds. So the job is alive until `visitor` is dropped.
            if unsafe { &*job.0 }.step(turn) == Step::Worked {
                return true;
            }
        }
        false
    }

    fn enter(&self, ids: std::ops::Range<u64>) -> Option<(JobPointer, Visitor<'_>)> {
        let mut board = lock(&self.board);
        let mut postings = board.postings.iter_mut().filter(|posting| ids.contains(&posting.id));
        let posting = postings.rfind(|posting| posting.job.is_some())?;
        let job = posting.job?;
        posting.visitors += 1;
        Some((job, Visitor { shared: self, id: posting.id }))
    }

    /// Waits for a moment while the condition holds, and stays awake.
    fn linger(&self, mut condition: impl FnMut(&mut Board) -> bool) -> MutexGuard<'_, Board> {
        let (mut board, mut start) = (lock(&self.board), None);
        while condition(&mut board) && start.get_or_insert_with(Instant::now).elapsed() < LINGER {
            drop(board);
            std::thread::yield_now();
            board = lock(&self.board);
        }
        board
    }

    /// Returns the lock under which the condition was last seen, and false.
    fn sleep_while(&self, mut condition: impl FnMut(&mut Board) -> bool) -> MutexGuard<'_, Board> {
        let mut board = self.linger(&mut condition);
        while condition(&mut board) {
            board.sleepers += 1;
            board = self.changed.wait(board).unwrap_or_else(PoisonError::into_inner);
            board.sleepers -= 1;
        }
        board
    }

    /// Notifying costs a system call even when nobody waits.
    fn notify(&self, board: MutexGuard<'_, Board>) {
        let anyone = board.sleepers > 0;
        drop(board);
        if anyone {
            self.changed.notify_all();
        }
    }
}

impl Board {
    fn position(&self, id: u64) -> usize {
        self.postings.partition_point(|posting| posting.id < id)
    }
}

struct Posted<'a> {
    shared: &'a Shared,
    id: u64,
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        let mut board = self.shared.sleep_while(|board| {
            let position = board.position(self.id);
            board.postings[position].job = None;
            board.postings[position].visitors > 0
        });
        let position = board.position(self.id);
        board.postings.remove(position);
    }
}

struct Visitor<'a> {
    shared: &'a Shared,
    id: u64,
}

impl Drop for Visitor<'_> {
    fn drop(&mut self) {
        let mut board = lock(&self.shared.board);
        let position = board.position(self.id);
        let posting = &mut board.postings[position];
        posting.visitors -= 1;
        if posting.job.is_none() {
            self.shared.notify(board);
        }
    }
}

struct Busy {
    before: bool,
}

impl Busy {
    fn enter() -> Self {
        Self { before: BUSY.replace(true) }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.set(self.before);
    }
}
