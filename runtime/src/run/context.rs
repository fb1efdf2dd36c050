//! What one run of a query shares among its threads.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::claims::Claim;
use super::link::{Link, Portion};
use super::outline::{Outline, Outlines, Placed, Role};
use super::progress::Progress;
use super::recorder::{Activity, Recorder, Timer};
use super::settings::{BorrowedSettings, Settings};
use super::spans::Spans;
use super::stop::{Stop, Watch};
use super::team::Team;
use super::tuning::{Strategy, Tuning};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::memory::allowance::Allowance;
use crate::memory::available::default_limit;
use crate::memory::{Account, Meter};

/// The cheap steps that a loop takes between two looks at whether to stop.
pub(crate) const STRIDE: usize = 1 << 16;

/// The same for steps that may allocate or call the user's code.
const PACE: usize = 1 << 10;

/// Each thread has buffers that cannot be spilled. A `partitioned` query has one for each such share of its limit,
/// and may always have a few.
const THREAD_BYTES: usize = 1 << 20;
const FEW_THREADS: usize = 8;

pub(crate) struct Execution<'a> {
    settings: &'a Settings,
    team: Team<'a>,
    stop: Stop<'a>,
    /// By pipeline; none if memory is not counted.
    pub accounts: Vec<Arc<Account>>,
    pub recorder: Option<Recorder>,
    progress: Option<Progress<'a>>,
    spans: Spans,
    pub outlines: Outlines,
    link: Option<&'a dyn Link>,
    /// On a cluster, by pipeline: whether the processes divide its source.
    are_divided: Vec<AtomicBool>,
    /// See [`Context::shared`].
    #[cfg(feature = "__text")]
    shared: std::sync::Mutex<Vec<(usize, Arc<dyn std::any::Any + Send + Sync>)>>,
}

impl<'a> Execution<'a> {
    pub fn new(
        outlines: Outlines,
        (settings, borrowed): (&'a Settings, BorrowedSettings<'a>),
        link: Option<&'a dyn Link>,
        is_profiled: bool,
    ) -> Self {
        let mut accounts = Vec::new();
        let limit = settings.memory_limit.or_else(|| outlines.is_partitioned().then(default_limit));
        if is_profiled || limit.is_some() {
            let query = Arc::new(Allowance::new(limit.unwrap_or(usize::MAX)));
            accounts.extend(outlines.placed().into_iter().map(|Placed { outline, label, .. }| {
                Arc::new(Account::new(&query, outline.sink, label, outline.advice()))
            }));
        }
        let most_threads = match limit {
            Some(limit) if outlines.is_partitioned() => (limit / THREAD_BYTES).max(FEW_THREADS),
            _ => usize::MAX,
        };
        Self {
            settings,
            team: Team::new(settings.threads, most_threads, borrowed.pool),
            stop: Stop::new(settings, link.map_or_else(|| Watch::new(settings), |link| link.watch().clone())),
            accounts,
            recorder: is_profiled.then(|| Recorder::new(&outlines)),
            progress: Progress::start(&outlines, settings, borrowed.on_progress),
            spans: Spans::new(&outlines),
            link,
            are_divided: (0..link.map_or(0, |_| outlines.len())).map(|at| (at + 1 == outlines.len()).into()).collect(),
            outlines,
            #[cfg(feature = "__text")]
            shared: Default::default(),
        }
    }

    /// That of the last pipeline, which makes the result.
    pub fn context(&self) -> Context<'_> {
        Context::of_query(self, &self.outlines, 0)
    }

    /// Ends a run whose result is made. That may have been cut short, if it saw the run stop.
    pub fn finish<T>(&self, result: Result<T>) -> Result<T> {
        self.stop.conclude()?;
        self.progress.iter().filter(|_| result.is_ok()).for_each(Progress::finish);
        result
    }
}

/// The running query, as a [`Source`](crate::Source) or [`Sink`](crate::Sink) sees it.
pub struct Context<'a> {
    execution: &'a Execution<'a>,
    /// Those of the query in hand, which may be a source of another, and the position of its own first pipeline.
    outlines: &'a Outlines,
    first: usize,
    /// The position of the one that time, memory and strategies are booked to.
    pipeline: usize,
}

impl<'a> Context<'a> {
    /// Whether the query has been cancelled, has timed out or has failed on another thread. Slow work
    /// can check this and return early; what it returns is then ignored.
    pub fn is_stopped(&self) -> bool {
        self.check().is_err()
    }

    fn of_query(execution: &'a Execution<'a>, outlines: &'a Outlines, start: usize) -> Self {
        Self { execution, outlines, first: start + outlines.inner_len(), pipeline: start + outlines.len() - 1 }
    }

    /// That of the query which is scanned into this slot.
    pub(crate) fn inner(&self, slot: usize) -> Self {
        let (offset, outlines) = self.outlines.inner(slot);
        Self::of_query(self.execution, outlines, self.first - self.outlines.inner_len() + offset)
    }

    /// That of the pipeline with this number.
    pub(crate) fn of(&self, number: usize) -> Self {
        Self { pipeline: self.position(number), ..*self }
    }

    /// Of the pipeline with this number, among those of all queries of the run.
    pub(crate) fn position(&self, number: usize) -> usize {
        self.first + number
    }

    /// On a cluster of several.
    pub(crate) fn link(&self) -> Option<&'a dyn Link> {
        self.execution.link
    }

    /// What this process reads of the pipeline's source. For a query that is about to start, that is of its result.
    pub(crate) fn portion(&self) -> Portion {
        let is_divided = |_: &&dyn Link| self.execution.are_divided[self.pipeline].load(Relaxed);
        self.link().filter(is_divided).map_or(Portion::ALL, Link::process)
    }

    pub(crate) fn divide(&self, is_divided: bool) {
        self.execution.are_divided.get(self.pipeline).into_iter().for_each(|flag| flag.store(is_divided, Relaxed));
    }

    /// Has it checked if the processes divide the pipeline's source.
    pub(crate) fn claim<C: IntoIterator<Item = Claim>>(&self, claims: impl FnOnce() -> C) {
        if let Some(link) = self.link().filter(|_| self.portion() != Portion::ALL) {
            claims().into_iter().for_each(|claim| link.claim(claim.about(self.pipeline)));
        }
    }

    /// Whether the query in hand can be run by several processes, each over a portion of its sources.
    pub(crate) fn is_divisible(&self) -> bool {
        self.outlines.own.len() == 1 || self.outlines.own[0].role != Role::Ordinary
    }

    pub(crate) fn team(&self) -> &'a Team<'a> {
        &self.execution.team
    }

    pub(crate) fn stop(&self) -> &'a Stop<'a> {
        &self.execution.stop
    }

    pub(crate) fn settings(&self) -> &'a Settings {
        self.execution.settings
    }

    pub(crate) fn tuning(&self) -> &'a Tuning {
        &self.settings().tuning
    }

    pub(crate) fn meter(&self) -> Meter<'a> {
        self.execution.accounts.get(self.pipeline)
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.meter().is_some_and(|account| account.query.limit < usize::MAX)
    }

    /// Of the pipeline with this number.
    pub(crate) fn outline(&self, number: usize) -> &'static Outline {
        &self.outlines.own[number]
    }

    pub(crate) fn progress(&self) -> Option<&'a Progress<'a>> {
        self.execution.progress.as_ref()
    }

    pub(crate) fn spans(&self) -> &'a Spans {
        &self.execution.spans
    }

    /// What all scans of one source share during a run. `key` is an address that the source owns.
    #[cfg(feature = "__text")]
    pub(crate) fn shared<T: Default + Send + Sync + 'static>(&self, key: usize) -> Arc<T> {
        let all = &mut *lock(&self.execution.shared);
        let known = all.iter().filter(|(own, _)| *own == key).find_map(|(_, state)| Arc::clone(state).downcast().ok());
        known.unwrap_or_else(|| {
            let state = Arc::<T>::default();
            all.push((key, Arc::clone(&state) as _));
            state
        })
    }

    pub(crate) fn is_profiled(&self) -> bool {
        self.execution.recorder.is_some()
    }

    /// Calls `record` with the recorder and the pipeline's position, if the run is profiled.
    pub(crate) fn record(&self, record: impl FnOnce(&Recorder, usize)) {
        if let Some(recorder) = &self.execution.recorder {
            record(recorder, self.pipeline);
        }
    }

    pub(crate) fn time(&self, activity: Activity) -> Option<Timer<'a>> {
        self.execution.recorder.as_ref().map(|recorder| recorder.time(self.pipeline, activity))
    }

    pub(crate) fn note(&self, strategy: Strategy) {
        self.record(|recorder, pipeline| recorder.note(pipeline, strategy));
        if let Some(strategies) = &self.settings().strategies {
            lock(strategies).insert(strategy);
        }
    }

    /// Fails once the query has stopped. No work may run for long without a call.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.execution.stop.check()
    }

    /// [`Self::check`] now and then, in a loop that counts its steps.
    #[inline]
    pub(crate) fn pace(&self, step: usize) -> Result<()> {
        if step % PACE == PACE - 1 { self.check() } else { Ok(()) }
    }

    /// Calls `each` with `0..len` in parts, and checks before each.
    #[inline]
    pub(crate) fn in_strides(&self, len: usize, mut each: impl FnMut(Range<usize>)) -> Result<()> {
        let mut start = 0;
        while start < len {
            self.check()?;
            each(start..len.min(start + STRIDE));
            start += STRIDE;
        }
        Ok(())
    }
}

#[cfg(any(test, feature = "parquet", feature = "__text"))]
pub(crate) fn with_context<T>(work: impl FnOnce(&Context) -> T) -> T {
    with_settings(&Settings::default(), work)
}

#[cfg(any(test, feature = "parquet", feature = "__text"))]
pub(crate) fn with_settings<T>(settings: &Settings, work: impl FnOnce(&Context) -> T) -> T {
    let outlines = &[Outline {
        source: "",
        operators: &[],
        sink: "",
        after: &[],
        reads_source: true,
        is_recursive: false,
        role: Role::Ordinary,
    }];
    work(&Execution::new(Outlines::new(outlines), (settings, BorrowedSettings::default()), None, false).context())
}
