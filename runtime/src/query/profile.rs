//! [`Profile`]: a query's pipelines with what one run measured.

use std::fmt;
use std::time::Duration;

use super::svg;
use super::svg::{Card, Timeline};
use crate::memory::Bytes;
use crate::run::context::Execution;
use crate::run::outline::Outline;
use crate::run::recorder::{Counts, Event};

/// What [`Query::profile`](crate::Query::profile) measured.
///
/// `Display` prints the rows in and out of each operator, and for each pipeline its time, its peak
/// memory and the strategies that it took. The wording and the picture may change in any release.
#[derive(Clone, Debug)]
pub struct Profile {
    outlines: &'static [Outline],
    time: Duration,
    peak: usize,
    /// By pipeline.
    counts: Vec<Counts>,
    peaks: Vec<usize>,
    events: Vec<Event>,
}

pub(super) fn millis(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

fn thousands(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}

impl Profile {
    pub(crate) fn new(outlines: &'static [Outline], execution: Execution<'_>) -> Self {
        let (time, counts, events) = execution.recorder.expect("the run was profiled").finish();
        let peaks = execution.accounts.iter().map(|account| account.own.peak()).collect();
        Self { outlines, time, peak: execution.accounts[0].query.peak(), counts, peaks, events }
    }

    /// The graph of the pipelines above a timeline of each thread's work, as an SVG document.
    pub fn to_svg(&self) -> String {
        let timeline = Timeline { title: self.summary(), time: self.time, events: &self.events };
        svg::draw(&Vec::from_iter((0..self.outlines.len()).map(|position| self.card(position))), Some(timeline))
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
        let threads =
            if threads > 1 { format!("{threads} threads, {serial:.0}% serial") } else { "1 thread".to_owned() };
        format!("{} on {threads}, peak {}", millis(self.time), Bytes(self.peak))
    }

    fn card(&self, position: usize) -> Card {
        let (outline, counts) = (&self.outlines[position], &self.counts[position]);
        let rows = |line: usize| match [line.checked_sub(1), Some(line)].map(|at| counts.rows.get(at?).copied()) {
            [Some(rows), Some(out)] => format!("{} in, {} out", thousands(rows), thousands(out)),
            [Some(rows), None] => format!("{} in", thousands(rows)),
            [None, out] => format!("{} out", thousands(out.unwrap_or(0))),
        };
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
        if counts.row_groups > 0 {
            notes.push(format!("skipped {} of {} row groups", counts.skipped_row_groups, counts.row_groups));
        }
        let strategies: Vec<_> = counts.strategies.iter().map(|strategy| strategy.name()).collect();
        notes.extend((!strategies.is_empty()).then(|| format!("chose {}", strategies.join(", "))));
        let mut lines: Vec<_> = outline.lines().map(|(line, text)| (text, rows(line))).collect();
        let outs = counts.joins.iter().skip(1).map(|&(_, rows)| rows).chain([counts.rows[0]]);
        let join = |((text, rows), out): (&(String, u64), u64)| {
            (format!("- {text}"), format!("{} in, {} out", thousands(*rows), thousands(out)))
        };
        lines.splice(1..1, counts.joins.iter().zip(outs).map(join));
        if let Some(joins) = self.counts.iter().position(|other| other.streamed.contains(&position)) {
            notes = vec![format!("streamed into pipeline {}", joins + 1)];
        }
        Card { title: outline.title(position), lines, notes, after: outline.after }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        let cards: Vec<_> = (0..self.outlines.len()).map(|position| self.card(position)).collect();
        let width = cards.iter().flat_map(|card| &card.lines).map(|(_, rows)| rows.len()).max().unwrap_or(0);
        cards.iter().try_for_each(|card| {
            writeln!(f, "{}: {}", card.title, card.notes.join("; "))?;
            card.lines.iter().try_for_each(|(text, rows)| writeln!(f, "  {rows:>width$}  {text}"))
        })
    }
}
