//! Gathers what a profiled run does, from all of its threads.

use std::collections::BTreeSet;
use std::iter::repeat;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::outline::{Outlines, Placed};
use super::tuning::Strategy;
use crate::base::locks::{HeldTime, into_inner, lock};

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
    /// The part of that in which it held a lock that all workers need.
    pub held: Duration,
}

/// The way from a source or an operator into the next operator or the sink.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edge {
    pub rows: u64,
    /// The time of just the step before it, and of all steps after it.
    pub before: Duration,
    pub after: Duration,
    /// If that step is a filter: the time of each of its conditions.
    pub conditions: Vec<(&'static str, Duration)>,
}

impl Edge {
    pub fn add_condition(&mut self, text: &'static str, time: Duration) {
        match self.conditions.iter_mut().find(|(known, _)| *known == text) {
            Some((_, total)) => *total += time,
            None => self.conditions.push((text, time)),
        }
    }

    fn add(&mut self, other: &Self) {
        (self.rows, self.before) = (self.rows + other.rows, self.before + other.before);
        other.conditions.iter().for_each(|&(text, time)| self.add_condition(text, time));
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Counts {
    /// Into each operator, and then into the sink.
    pub edges: Vec<Edge>,
    /// Of the sink, within morsels.
    pub sink_time: Duration,
    /// Of a pipeline that starts with joins: those whose rows were streamed into it.
    pub streamed: Vec<usize>,
    /// Whether rows come from the last of those.
    is_joining: bool,
    is_complete: bool,
    /// Likewise: the operators that the runtime chose, and the edge into each.
    pub joins: Vec<(String, Edge)>,
    pub strategies: BTreeSet<Strategy>,
    pub row_groups: usize,
    pub skipped_row_groups: usize,
    pub files: usize,
    pub skipped_files: usize,
    pub spilled_bytes: usize,
    /// On a cluster, of the last pipeline of a stage.
    pub part: Option<Part>,
}

/// What one process of a cluster did for one exchange.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Part {
    pub filling: Duration,
    /// With the wait for the other processes.
    pub moving: Duration,
    pub sent_bytes: usize,
    pub received_bytes: usize,
}

pub(crate) struct Recorder {
    start: Instant,
    /// By pipeline, with a bit for each strategy in it, since operators note theirs on every chunk.
    counts: Vec<(Mutex<Counts>, AtomicU64)>,
    events: Mutex<(Vec<ThreadId>, Vec<Event>)>,
}

impl Recorder {
    pub fn new(outlines: &Outlines) -> Self {
        let counts = |placed: &Placed| Counts {
            edges: vec![Edge::default(); placed.outline.operators.len() + 1],
            ..Counts::default()
        };
        Self {
            start: Instant::now(),
            counts: outlines.placed().iter().map(|placed| (Mutex::new(counts(placed)), AtomicU64::new(0))).collect(),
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
        counts.joins = joins.zip(earlier.into_iter().map(|(_, edge)| edge).chain(repeat(Edge::default()))).collect();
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

    pub fn add_edges(&self, pipeline: usize, mut edges: &[Edge], sink_time: Duration) {
        let counts = &mut *lock(&self.counts[pipeline].0);
        counts.sink_time += sink_time;
        if counts.is_complete {
            return;
        }
        if counts.is_joining {
            let (before, from_joins) = edges.split_at(edges.len() - counts.edges.len() - counts.joins.len());
            if let Some(&streamed) = counts.streamed.last() {
                self.add_edges(streamed, &edges[..=before.len()], Duration::ZERO);
            }
            counts.joins.iter_mut().zip(from_joins).for_each(|((_, total), edge)| total.add(edge));
            edges = &from_joins[counts.joins.len()..];
        }
        counts.edges.iter_mut().zip(edges).for_each(|(total, edge)| total.add(edge));
    }

    #[cfg(feature = "arrow")]
    pub fn add_row_group(&self, pipeline: usize, is_skipped: bool) {
        let mut counts = lock(&self.counts[pipeline].0);
        counts.row_groups += 1;
        counts.skipped_row_groups += usize::from(is_skipped);
    }

    #[cfg(feature = "__files")]
    pub fn add_files(&self, pipeline: usize, files: usize, skipped: usize) {
        let mut counts = lock(&self.counts[pipeline].0);
        (counts.files, counts.skipped_files) = (counts.files + files, counts.skipped_files + skipped);
    }

    pub fn add_spilled(&self, pipeline: usize, bytes: usize) {
        lock(&self.counts[pipeline].0).spilled_bytes += bytes;
    }

    pub fn add_to_part(&self, pipeline: usize, add: impl FnOnce(&mut Part)) {
        add(lock(&self.counts[pipeline].0).part.get_or_insert_default());
    }

    /// Records an event that lasts until the timer is dropped.
    pub fn time(&self, pipeline: usize, activity: Activity) -> Timer<'_> {
        Timer { recorder: self, pipeline, activity, start: self.start.elapsed(), held: HeldTime::start() }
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
    held: HeldTime,
}

impl Timer<'_> {
    pub fn elapsed(&self) -> Duration {
        self.recorder.start.elapsed() - self.start
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let (time, id) = (self.start..self.recorder.start.elapsed(), thread::current().id());
        let (threads, events) = &mut *lock(&self.recorder.events);
        let thread = threads.iter().position(|&known| known == id).unwrap_or(threads.len());
        threads.extend((thread == threads.len()).then_some(id));
        events.push(Event { thread, pipeline: self.pipeline, activity: self.activity, time, held: self.held.so_far() });
    }
}
