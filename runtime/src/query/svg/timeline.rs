//! A lane for each thread, with its morsels in the colours of their pipelines.

use std::time::Duration;

use super::{CHARACTER, Canvas, FAINT, INK, LINE, MARGIN, colour};
use crate::query::profile::millis;
use crate::run::recorder::{Activity, Event};

pub(super) const LEAST_WIDTH: f64 = 760.0;

const LANE: f64 = 26.0;
const BAR: f64 = 20.0;
const LABELS: f64 = CHARACTER * 11.0;
const TICKS: u32 = 4;

pub(in crate::query) struct Timeline<'a> {
    pub title: String,
    pub time: Duration,
    /// By thread and start.
    pub events: &'a [Event],
}

/// A combine has a stripe along its top, and a finalize along its bottom.
fn bar(activity: Activity, fill: &str, [x, y, width]: [f64; 3], canvas: &mut Canvas) {
    canvas.rectangle([x, y, width, BAR], fill, if width > 3.0 { "white" } else { "none" });
    match activity {
        Activity::Morsel => {}
        Activity::Combine => canvas.rectangle([x, y, width, BAR * 0.35], "#cc0033", "none"),
        Activity::Finalize => canvas.rectangle([x, y + BAR * 0.65, width, BAR * 0.35], INK, "none"),
    }
}

impl Timeline<'_> {
    /// Returns the height of the picture.
    pub(super) fn draw(&self, top: f64, width: f64, canvas: &mut Canvas) -> f64 {
        let (left, right, lanes) = (MARGIN + LABELS, width - MARGIN, top + LINE * 2.0);
        let x_of =
            |time: Duration| left + (right - left) * time.div_duration_f64(self.time.max(Duration::from_nanos(1)));
        canvas.text([MARGIN, top], "start", INK, &self.title);
        let kinds = [(Activity::Morsel, "morsel"), (Activity::Combine, "combine"), (Activity::Finalize, "finalize")];
        for (position, (activity, name)) in kinds.into_iter().enumerate() {
            let x = right - (kinds.len() - position) as f64 * 90.0;
            bar(activity, "#d0d7de", [x, top - 2.0, 14.0], canvas);
            canvas.text([x + 20.0, top], "start", FAINT, name);
        }

        let mut bottom = lanes;
        for lane in self.events.chunk_by(|a, b| a.thread == b.thread) {
            canvas.text([MARGIN, bottom + 2.0], "start", INK, &format!("thread {}", lane[0].thread + 1));
            let mut drawn = None;
            for event in lane {
                let (start, end) = (x_of(event.time.start), x_of(event.time.end));
                // Of the events that end in one pixel, the first will do.
                let mark = Some((end as u32, event.activity));
                if std::mem::replace(&mut drawn, mark) != mark {
                    bar(event.activity, colour(event.pipeline), [start, bottom, (end - start).max(1.0)], canvas);
                }
            }
            bottom += LANE;
        }

        canvas.path(&format!("M{left:.1} {bottom:.1} H{right:.1}"), "none");
        for tick in 0..=TICKS {
            let (time, anchor) = (self.time * tick / TICKS, if tick == TICKS { "end" } else { "middle" });
            canvas.path(&format!("M{:.1} {bottom:.1} v4", x_of(time)), "none");
            canvas.text([x_of(time), bottom + 4.0], anchor, FAINT, &millis(time));
        }
        bottom + LINE + MARGIN
    }
}
