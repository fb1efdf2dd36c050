//! Gathers what a profiled run does, from all of its threads.

use std::collections::BTreeSet;
use std::iter::repeat;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::outline::Outline;
use super::tuning::Strategy;
use crate::base::locks::{into_inner, lock};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activity {
    Morsel,
    Combine,
    Finalize,
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// The calling thread is zero. Helpers that never work at once share a number, whichever threads the pool lent.
    pub thread: usize,
    pub pipeline: usize,
    pub activity: Activity,
    /// Since the start of the run.
    pub time: Range<Duration>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Counts {
    /// The rows that entered each operator, and then the sink.
    pub rows: Vec<u64>,
    /// Of a pipeline that starts with joins: those whose rows were streamed into it.
    pub streamed: Vec<usize>,
    /// Whether rows come from the last of those.
    is_joining: bool,
    is_complete: bool,
    /// Likewise: the operators that the runtime chose, and the rows that entered each.
    pub joins: Vec<(String, u64)>,
    pub strategies: BTreeSet<Strategy>,
    pub row_groups: usize,
    pub skipped_row_groups: usize,
}

pub(crate) struct Recorder {
    start: Instant,
    /// By pipeline, with a bit for each strategy in it, since operators note theirs on every chunk.
    counts: Vec<(Mutex<Counts>, AtomicU64)>,
    events: Mutex<(Vec<ThreadId>, Vec<Event>)>,
}

impl Recorder {
    pub fn new(outlines: &[Outline]) -> Self {
        let counts = |outline: &Outline| Counts { rows: vec![0; outline.operators.len() + 1], ..Counts::default() };
        Self {
            start: Instant::now(),
            counts: outlines.iter().map(|outline| (Mutex::new(counts(outline)), AtomicU64::new(0))).collect(),
            events: Mutex::new((vec![thread::current().id()], Vec::new())),
        }
    }

    pub fn note(&self, pipeline: usize, strategy: Strategy) {
        let ((counts, noted), bit) = (&self.counts[pipeline], 1 << strategy as u32);
        if noted.load(Relaxed) & bit == 0 {
            noted.fetch_or(bit, Relaxed);
            lock(counts).strategies.insert(strategy);
        }
    }

    /// No input is `streamed` if its groups are.
    pub fn add_joins(&self, pipeline: usize, streamed: Option<usize>, joins: impl Iterator<Item = String>) {
        let mut counts = lock(&self.counts[pipeline].0);
        let is_new = counts.streamed.last() != streamed.as_ref();
        counts.streamed.extend(streamed.filter(|_| is_new));
        let earlier = std::mem::take(&mut counts.joins);
        counts.joins = joins.zip(earlier.into_iter().map(|(_, rows)| rows).chain(repeat(0))).collect();
        counts.is_joining = true;
    }

    /// The rows that follow come from no input, but are those that an outer join did not match.
    pub fn end_joins(&self, pipeline: usize) {
        lock(&self.counts[pipeline].0).is_joining = false;
    }

    /// The rows that follow have been counted already.
    pub fn end_rows(&self, pipeline: usize) {
        lock(&self.counts[pipeline].0).is_complete = true;
    }

    pub fn add_rows(&self, pipeline: usize, mut rows: &[u64]) {
        let counts = &mut *lock(&self.counts[pipeline].0);
        if counts.is_complete {
            return;
        }
        if counts.is_joining {
            let (before, from_joins) = rows.split_at(rows.len() - counts.rows.len() - counts.joins.len());
            counts.streamed.last().into_iter().for_each(|&streamed| self.add_rows(streamed, &rows[..=before.len()]));
            counts.joins.iter_mut().zip(from_joins).for_each(|((_, total), rows)| *total += rows);
            rows = &from_joins[counts.joins.len()..];
        }
        counts.rows.iter_mut().zip(rows).for_each(|(total, rows)| *total += rows);
    }

    #[cfg(feature = "arrow")]
    pub fn add_row_group(&self, pipeline: usize, is_skipped: bool) {
        let mut counts = lock(&self.counts[pipeline].0);
        counts.row_groups += 1;
        counts.skipped_row_groups += usize::from(is_skipped);
    }

    /// Records an event that lasts until the timer is dropped.
    pub fn time(&self, pipeline: usize, activity: Activity) -> Timer<'_> {
        Timer { recorder: self, pipeline, activity, start: self.start.elapsed() }
    }

    /// The time of the whole run, the counts by pipeline, and the events by thread and start.
    pub(crate) fn finish(self) -> (Duration, Vec<Counts>, Vec<Event>) {
        let (time, (_, mut events)) = (self.start.elapsed(), into_inner(self.events));
        events.sort_by_key(|event| (event.thread, event.time.start));
        // A finalize holds the tasks that its own thread took of it.
        events.dedup_by(|inner, outer| inner.thread == outer.thread && inner.time.start < outer.time.end);
        events.sort_by_key(|event| event.time.start);
        let mut ends = Vec::new();
        for event in events.iter_mut().filter(|event| event.thread > 0) {
            let free = ends.iter().position(|&end| end <= event.time.start).unwrap_or(ends.len());
            ends.resize(ends.len().max(free + 1), Duration::ZERO);
            (ends[free], event.thread) = (event.time.end, free + 1);
        }
        events.sort_by_key(|event| event.thread);
        (time, self.counts.into_iter().map(|(counts, _)| into_inner(counts)).collect(), events)
    }
}

pub(crate) struct Timer<'a> {
    recorder: &'a Recorder,
    pipeline: usize,
    activity: Activity,
    start: Duration,
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let (time, id) = (self.start..self.recorder.start.elapsed(), thread::current().id());
        let (threads, events) = &mut *lock(&self.recorder.events);
        let thread = threads.iter().position(|&known| known == id).unwrap_or(threads.len());
        threads.extend((thread == threads.len()).then_some(id));
        events.push(Event { thread, pipeline: self.pipeline, activity: self.activity, time });
    }
}
