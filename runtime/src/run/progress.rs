//! Estimates the share of a run that is done.
//!
//! The pipelines that are driven together take a share by their number, and divide it by the sizes of their sources.

use std::ops::Range;
use std::sync::Mutex;

use super::outline::Outlines;
use super::settings::{Report, Settings};
use crate::base::locks::lock;

/// The least change that is reported.
const RESOLUTION: f64 = 0.001;

/// The weight of the pipelines that read earlier results, together, beside those that read sources.
const RESULTS_WEIGHT: f64 = 0.25;

/// Of a pipeline. The rest is for its combines and its finalize.
const SCAN_SHARE: f64 = 0.9;

pub(crate) struct Progress<'a> {
    /// By pipeline.
    reads_source: Vec<bool>,
    listener: Option<&'a dyn Report>,
    #[cfg(feature = "indicatif")]
    bar: Option<indicatif::ProgressBar>,
    state: Mutex<Shares>,
}

struct Shares {
    /// By pipeline: its share of the run, and how much of that is done.
    pipelines: Vec<(f64, f64)>,
    reported: f64,
    /// The part of the whole run that they stand for, and the number of them that run in it.
    window: (Range<f64>, usize),
}

impl<'a> Progress<'a> {
    #[cfg_attr(not(feature = "indicatif"), expect(unused_variables))]
    pub fn start(outlines: &Outlines, settings: &Settings, listener: Option<&'a dyn Report>) -> Option<Self> {
        #[cfg(feature = "indicatif")]
        let bar = settings.progress_bar.then(bar);
        #[cfg(feature = "indicatif")]
        let is_wanted = listener.is_some() || bar.is_some();
        #[cfg(not(feature = "indicatif"))]
        let is_wanted = listener.is_some();
        let state = is_wanted.then(|| Shares {
            pipelines: vec![(0.0, 0.0); outlines.len()],
            reported: 0.0,
            window: (0.0..1.0, outlines.len()),
        })?;
        let progress = Self {
            reads_source: outlines.placed().iter().map(|placed| placed.outline.reads_source).collect(),
            listener,
            #[cfg(feature = "indicatif")]
            bar,
            state: Mutex::new(state),
        };
        progress.report(0.0);
        Some(progress)
    }

    /// Takes the position of each pipeline, and what tells the rows of its source.
    pub fn weigh<S>(&self, pipelines: &[(usize, S)], rows: impl Fn(&S) -> Option<usize>) {
        let reads_source = |pipeline: &(usize, S)| self.reads_source[pipeline.0];
        let rows = |pipeline: &(usize, S)| if reads_source(pipeline) { rows(&pipeline.1) } else { None };
        let rows: Vec<_> = pipelines.iter().map(rows).collect();
        let most = rows.iter().flatten().fold(1.0, |most, &rows| f64::max(most, rows as f64));
        let results = pipelines.iter().filter(|pipeline| !reads_source(pipeline)).count();
        let weight = |(pipeline, rows): (_, Option<usize>)| match rows {
            Some(rows) => rows.max(1) as f64,
            None if reads_source(pipeline) => most,
            None => most * RESULTS_WEIGHT / results as f64,
        };
        let weights: Vec<_> = pipelines.iter().zip(rows).map(weight).collect();
        let mut state = lock(&self.state);
        let scale = pipelines.len() as f64 / state.window.1 as f64 / weights.iter().sum::<f64>();
        pipelines.iter().zip(weights).for_each(|(pipeline, weight)| state.pipelines[pipeline.0].0 = weight * scale);
    }

    /// The input of a join is streamed into that pipeline, which takes over its share.
    pub fn fuse(&self, input: usize, pipeline: usize) {
        let pipelines = &mut lock(&self.state).pipelines;
        pipelines[pipeline].0 += std::mem::take(&mut pipelines[input].0);
    }

    pub fn scanned(&self, pipeline: usize, share: f64) {
        self.advance(pipeline, share.min(1.0) * SCAN_SHARE);
    }

    pub fn finalized(&self, pipeline: usize) {
        self.advance(pipeline, 1.0);
    }

    /// From now on, this many pipelines begin anew, and stand for this part of the run.
    pub fn narrow(&self, part: Range<f64>, pipelines: usize) {
        let state = &mut *lock(&self.state);
        state.pipelines.fill((0.0, 0.0));
        state.window = (part, pipelines);
        self.raise(state, 0.0);
    }

    /// For work in that part which is no pipeline.
    pub fn reach(&self, share: f64) {
        self.raise(&mut lock(&self.state), share);
    }

    pub fn reported(&self) -> f64 {
        lock(&self.state).reported
    }

    pub fn finish(&self) {
        self.report(1.0);
    }

    fn advance(&self, pipeline: usize, done: f64) {
        let mut state = lock(&self.state);
        state.pipelines[pipeline].1 = done.max(state.pipelines[pipeline].1);
        let share = state.pipelines.iter().map(|(share, done)| share * done).sum();
        self.raise(&mut state, share);
    }

    fn raise(&self, state: &mut Shares, of_window: f64) {
        let Range { start, end } = state.window.0;
        let share = (start + (end - start) * of_window.min(1.0)).min(1.0 - RESOLUTION);
        if share >= state.reported + RESOLUTION {
            state.reported = share;
            // Under the lock, so that no report overtakes another.
            self.report(share);
        }
    }

    fn report(&self, share: f64) {
        #[cfg(feature = "indicatif")]
        self.bar.iter().for_each(|bar| bar.set_position((share / RESOLUTION) as u64));
        self.listener.iter().for_each(|listener| listener.report(share));
    }
}

#[cfg(feature = "indicatif")]
fn bar() -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed}").expect("it is a template");
    let bar = indicatif::ProgressBar::new((1.0 / RESOLUTION) as u64).with_style(style);
    bar.with_finish(indicatif::ProgressFinish::AndClear)
}
