//! Lays the pipelines out in layers, each below those that it waits for.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

use super::{CHARACTER, Canvas, FAINT, INK, LINE, MARGIN, colour};

/// Longer lines are wrapped.
const COLUMNS: usize = 40;
const PADDING: f64 = 6.0;
const GAP: f64 = 24.0;

/// One pipeline.
pub(in crate::query) struct Card {
    pub title: String,
    /// Each with the rows that passed it.
    pub lines: Vec<(String, String)>,
    pub notes: Vec<String>,
    pub after: Vec<usize>,
}

/// A line as it is drawn.
struct CardRow<'a> {
    indent: usize,
    text: String,
    rows: &'a str,
    ink: &'static str,
}

fn wrapped<'a>(text: &str, rows: &'a str, ink: &'static str) -> Vec<CardRow<'a>> {
    let mut lines = vec![CardRow { indent: 0, text: String::new(), rows, ink }];
    for word in text.split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if line.text.is_empty() || line.text.width() + word.width() <= COLUMNS => line.text += word,
            _ => lines.push(CardRow { indent: 2, text: word.to_owned(), rows: "", ink }),
        }
    }
    lines
}

impl Card {
    fn rows(&self) -> Vec<CardRow<'_>> {
        let lines = self.lines.iter().flat_map(|(text, rows)| wrapped(text, rows, INK));
        lines.chain(self.notes.iter().flat_map(|note| wrapped(note, "", FAINT))).collect()
    }

    fn size(&self) -> [f64; 2] {
        let rows = self.rows();
        let width = |row: &CardRow<'_>| {
            row.indent + row.text.width() + if row.rows.is_empty() { 0 } else { row.rows.len() + 2 }
        };
        let columns = rows.iter().map(width).fold(self.title.len(), usize::max);
        [columns as f64 * CHARACTER + PADDING * 2.0, (rows.len() + 1) as f64 * LINE + PADDING * 3.0]
    }

    fn draw(&self, position: usize, [x, y, width, height]: [f64; 4], canvas: &mut Canvas) {
        canvas.rectangle([x, y, width, height], "white", FAINT);
        canvas.rectangle([x, y, width, LINE + PADDING], colour(position), FAINT);
        canvas.text([x + PADDING, y + PADDING / 2.0], "start", INK, &self.title);
        for (line, row) in self.rows().iter().enumerate() {
            let y = y + (line + 1) as f64 * LINE + PADDING * 2.0;
            canvas.text([x + PADDING + row.indent as f64 * CHARACTER, y], "start", row.ink, &row.text);
            if !row.rows.is_empty() {
                canvas.text([x + width - PADDING, y], "end", FAINT, row.rows);
            }
        }
    }
}

/// What each pipeline waits for, less what that waits for already. The titles list all.
fn direct_dependencies(cards: &[Card]) -> Vec<Vec<usize>> {
    let mut ancestors = Vec::<BTreeSet<usize>>::new();
    let direct = |card: &Card| {
        let indirect: BTreeSet<_> = card.after.iter().flat_map(|&other| &ancestors[other]).copied().collect();
        ancestors.push(indirect.iter().chain(&card.after).copied().collect());
        card.after.iter().copied().filter(|other| !indirect.contains(other)).collect()
    };
    cards.iter().map(direct).collect()
}

/// Returns the width and the height.
pub(super) fn draw(cards: &[Card], least_width: f64, canvas: &mut Canvas) -> (f64, f64) {
    // Counted up from the output, so that a pipeline stands just above the first that needs it.
    let mut depths = vec![0; cards.len()];
    for (position, card) in cards.iter().enumerate().rev() {
        card.after.iter().for_each(|&other| depths[other] = depths[other].max(depths[position] + 1));
    }
    let layer = |depth| Vec::from_iter((0..cards.len()).filter(|&position| depths[position] == depth));
    let layers: Vec<_> = (0..=depths.iter().copied().max().unwrap_or(0)).rev().map(layer).collect();
    let sizes: Vec<_> = cards.iter().map(Card::size).collect();
    let width_of = |layer: &Vec<usize>| layer.iter().map(|&position| sizes[position][0] + GAP).sum::<f64>() - GAP;
    let width = layers.iter().map(width_of).fold(least_width, f64::max) + MARGIN * 2.0;

    let (mut frames, mut y) = (vec![[0.0; 4]; cards.len()], MARGIN);
    for layer in &layers {
        let mut x = (width - width_of(layer)) / 2.0;
        for &position in layer {
            frames[position] = [x, y, sizes[position][0], sizes[position][1]];
            x += sizes[position][0] + GAP;
        }
        y += layer.iter().map(|&position| sizes[position][1]).fold(0.0, f64::max) + GAP * 1.5;
    }
    for (position, sources) in direct_dependencies(cards).iter().enumerate() {
        for (arrow, &source) in sources.iter().enumerate() {
            let ([left, top, across, down], [x, y, width, _]) = (frames[source], frames[position]);
            let to = x + width * (arrow + 1) as f64 / (sources.len() + 1) as f64;
            let (from, bottom, bend) = (left + across / 2.0, top + down, y - GAP);
            let curve = format!("C{from:.1} {:.1} {to:.1} {bend:.1} {to:.1} {:.1}", y - 8.0, y - 6.0);
            canvas.path(&format!("M{from:.1} {bottom:.1} V{:.1} {curve}", y - GAP * 1.5), "none");
            canvas.path(&format!("M{to:.1} {y:.1} l-3.5 -7 h7 z"), FAINT);
        }
    }
    cards.iter().zip(frames).enumerate().for_each(|(position, (card, frame))| card.draw(position, frame, canvas));
    (width, y - GAP * 1.5 + MARGIN)
}
