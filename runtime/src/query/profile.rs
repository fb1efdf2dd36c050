//! [`Profile`]: a query's pipelines with what one run measured.

use std::fmt;
use std::time::Duration;

use super::svg;
use super::svg::{Card, Timeline};
use crate::base::error::Result;
use crate::base::text::escaped;
use crate::exchange::spread::peers::{Peers, Topic};
use crate::memory::Bytes;
use crate::run::context::Execution;
use crate::run::link::Link;
use crate::run::outline::{Placed, Role};
use crate::run::recorder::{Activity, Counts, Edge, Event, Part};

/// What [`Query::profile`](crate::Query::profile) measured.
///
/// `Display` prints the time and the rows of each operator, the time of each condition of a filter, and for each
/// pipeline its time, its peak memory, the bytes that it spilled and the strategies that it took. On a cluster
/// those are of this process, and each exchange also has the time and the bytes of every process. The wording and the
/// picture may change in any release.
#[derive(Clone, Debug)]
pub struct Profile {
    pipelines: Vec<Placed>,
    time: Duration,
    peak: usize,
    /// By pipeline.
    counts: Vec<Counts>,
    peaks: Vec<usize>,
    events: Vec<Event>,
    /// On a cluster, by rank.
    processes: Vec<Process>,
}

#[derive(Clone, Debug)]
struct Process {
    time: Duration,
    /// By pipeline.
    parts: Vec<Option<Part>>,
}

fn traffic(parts: &[Option<Part>]) -> String {
    let sum = |bytes: fn(&Part) -> usize| Bytes(parts.iter().flatten().map(bytes).sum());
    format!("sent {}, received {}", sum(|part| part.sent_bytes), sum(|part| part.received_bytes))
}

pub(super) fn millis(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

fn thousands(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}

/// One operator or condition.
struct Line {
    text: String,
    rows: String,
    /// Summed over the threads.
    time: Option<Duration>,
}

/// The line of an operator, and those of its conditions if it has several.
fn operator_lines(text: String, rows: String, out: &Edge) -> impl Iterator<Item = Line> {
    let condition = |&(text, time): &(&str, Duration)| Line {
        text: format!("  of which {}", escaped(text)),
        rows: String::new(),
        time: Some(time),
    };
    let conditions = out.conditions.iter().filter(|_| out.conditions.len() > 1).map(condition);
    [Line { text, rows, time: Some(out.before) }].into_iter().chain(conditions)
}

impl Profile {
    pub(crate) fn new(execution: Execution<'_>) -> Self {
        let (time, counts, events) = execution.recorder.expect("the run was profiled").finish();
        let peaks = execution.accounts.iter().map(|account| account.own.peak()).collect();
        Self {
            pipelines: execution.outlines.placed(),
            time,
            peak: execution.accounts[0].query.gauge.peak(),
            counts,
            peaks,
            events,
            processes: Vec::new(),
        }
    }

    pub(super) fn with_processes(self, link: Option<&dyn Link>) -> Result<Self> {
        let Some(link) = link else { return Ok(self) };
        let figures = |part: Part| (part.filling, part.moving, part.sent_bytes, part.received_bytes);
        let own = (self.time, Vec::from_iter(self.counts.iter().map(|counts| counts.part.map(figures))));
        let part = |(filling, moving, sent_bytes, received_bytes)| Part { filling, moving, sent_bytes, received_bytes };
        let process = |(time, figures): (_, Vec<Option<_>>)| {
            let parts = (0..self.counts.len()).map(|at| figures.get(at).copied().flatten().map(part)).collect();
            Process { time, parts }
        };
        Ok(Self {
            processes: Peers::new(link).gather(Topic::Profile, &own)?.into_iter().map(process).collect(),
            ..self
        })
    }

    /// The graph of the pipelines above a timeline of each thread's work, as an SVG document.
    pub fn to_svg(&self) -> String {
        let timeline = Timeline { title: self.summary(), time: self.time, events: &self.events };
        svg::draw(&Vec::from_iter((0..self.pipelines.len()).map(|position| self.card(position))), Some(timeline))
    }

    /// The time in which at most one thread was at work.
    fn serial_time(&self) -> Duration {
        let mut changes: Vec<_> =
            self.events.iter().flat_map(|event| [(event.time.start, 1), (event.time.end, -1)]).collect();
        changes.sort_unstable();
        let (mut working, mut parallel) = (0, Duration::ZERO);
        for pair in changes.windows(2) {
            working += pair[0].1;
            parallel += if working > 1 { pair[1].0 - pair[0].0 } else { Duration::ZERO };
        }
        self.time.saturating_sub(parallel)
    }

    fn summary(&self) -> String {
        let threads = self.events.last().map_or(1, |last| last.thread + 1);
        let serial = self.serial_time().div_duration_f64(self.time) * 100.0;
        let held = self.events.iter().map(|event| event.held).sum::<Duration>().div_duration_f64(self.time) * 100.0;
        let threads = match threads {
            1 => "1 thread".to_owned(),
            _ => format!("{threads} threads, {serial:.1}% serial, {held:.1}% under locks"),
        };
        let spilled = match self.counts.iter().map(|counts| counts.spilled_bytes).sum() {
            0 => String::new(),
            bytes => format!(", spilled {}", Bytes(bytes)),
        };
        format!("{} on {threads}, peak {}{spilled}", millis(self.time), Bytes(self.peak))
    }

    fn lines(&self, position: usize) -> Vec<Line> {
        let Counts { edges, joins, streamed, sink_time, .. } = &self.counts[position];
        let through = |into: &Edge, out: &Edge| format!("{} in, {} out", thousands(into.rows), thousands(out.rows));
        let mut lines = Vec::new();
        for (line, text) in self.pipelines[position].outline.lines() {
            match (line.checked_sub(1).map(|before| &edges[before]), edges.get(line)) {
                (Some(into), Some(out)) => lines.extend(operator_lines(text, through(into, out), out)),
                (Some(into), None) => {
                    let ends =
                        self.events.iter().filter(|it| it.pipeline == position && it.activity != Activity::Morsel);
                    let time = ends.map(|event| event.time.end - event.time.start).sum::<Duration>() + *sink_time;
                    lines.push(Line { text, rows: format!("{} in", thousands(into.rows)), time: Some(time) });
                }
                (None, _) => {
                    let time = (joins.is_empty() && streamed.is_empty()).then_some(edges[0].before);
                    lines.push(Line { text, rows: format!("{} out", thousands(edges[0].rows)), time });
                    let outs = joins.iter().skip(1).map(|(_, edge)| edge).chain([&edges[0]]);
                    for ((text, into), out) in joins.iter().zip(outs) {
                        lines.extend(operator_lines(format!("- {text}"), through(into, out), out));
                    }
                }
            }
        }
        for (rank, parts) in self.processes.iter().map(|process| &process.parts[position..=position]).enumerate() {
            let line = |Part { filling, moving, .. }| {
                let text = format!("rank {rank}: {}, and took {} to wait and move", traffic(parts), millis(moving));
                Line { text, rows: String::new(), time: Some(filling) }
            };
            lines.extend(parts[0].map(line));
        }
        lines
    }

    fn card(&self, position: usize) -> Card {
        let (placed, counts) = (&self.pipelines[position], &self.counts[position]);
        let times = || self.events.iter().filter(|event| event.pipeline == position).map(|event| &event.time);
        // A join's input is gathered, and its table is built later, so the time between does not count.
        let mut spans: Vec<_> = times().cloned().collect();
        spans.sort_by_key(|span| span.start);
        let (mut time, mut reached) = (Duration::ZERO, Duration::ZERO);
        for span in &spans {
            time += span.end.saturating_sub(span.start.max(reached));
            reached = reached.max(span.end);
        }
        let work = times().map(|time| time.end - time.start);
        let mut notes =
            vec![format!("{} ({} of work), peak {}", millis(time), millis(work.sum()), Bytes(self.peaks[position]))];
        if counts.spilled_bytes > 0 {
            notes.push(format!("spilled {}", Bytes(counts.spilled_bytes)));
        }
        if counts.skipped_files > 0 {
            notes.push(format!("skipped {} of {} files", counts.skipped_files, counts.files));
        }
        if counts.row_groups > 0 {
            notes.push(format!("skipped {} of {} row groups", counts.skipped_row_groups, counts.row_groups));
        }
        let strategies: Vec<_> = counts.strategies.iter().map(|strategy| strategy.name()).collect();
        notes.extend((!strategies.is_empty()).then(|| format!("chose {}", strategies.join(", "))));
        let figures = |Line { text, rows, time }| {
            (text, Vec::from_iter(time.map(millis).into_iter().chain((!rows.is_empty()).then_some(rows))).join(", "))
        };
        let lines = self.lines(position).into_iter().map(figures).collect();
        if let Some(joins) = self.counts.iter().position(|other| other.streamed.contains(&position)) {
            notes = vec![format!("streamed into pipeline {}", self.pipelines[joins].label)];
        }
        Card { title: placed.title(&self.pipelines), lines, notes, after: placed.after.clone() }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        for (rank, Process { time, parts }) in self.processes.iter().enumerate() {
            writeln!(f, "rank {rank}: {}, {}", millis(*time), traffic(parts))?;
        }
        // A `partitioned` query has two plans, and often needs only one.
        let is_shown = |&at: &usize| {
            self.pipelines[at].outline.role == Role::Ordinary
                || self.events.iter().any(|event| event.pipeline == at)
                || self.counts[at].part.is_some()
                || self.counts.iter().any(|other| other.streamed.contains(&at))
        };
        let shown = (0..self.pipelines.len()).filter(is_shown);
        let pipelines = Vec::from_iter(shown.map(|at| (self.card(at), self.lines(at))));
        let width = pipelines.iter().flat_map(|(_, lines)| lines).map(|line| line.rows.len()).max().unwrap_or(0);
        pipelines.iter().try_for_each(|(card, lines)| {
            writeln!(f, "{}: {}", card.title, card.notes.join("; "))?;
            lines.iter().try_for_each(|Line { text, rows, time }| {
                writeln!(f, "  {:>10}  {rows:>width$}  {text}", time.map(millis).unwrap_or_default())
            })
        })
    }
}
