//! [`Explain`], and the outline of each pipeline that the macro emits for it.

use std::fmt;

use super::svg::{self, Card};
use crate::print::escaped;

/// One pipeline, in the user's words.
#[derive(Debug)]
pub struct Outline {
    pub source: &'static str,
    /// One that is empty is not worth showing.
    pub operators: &'static [&'static str],
    pub sink: &'static str,
    /// The positions of the pipelines that it waits for.
    pub after: &'static [usize],
    /// Whether it reads one of the user's sources, and not an earlier result.
    pub reads_source: bool,
    pub is_recursive: bool,
}

impl Outline {
    pub(super) fn title(&self, position: usize) -> String {
        let after: Vec<_> = self.after.iter().map(|other| (other + 1).to_string()).collect();
        let after = if after.is_empty() { String::new() } else { format!(", after {}", after.join(", ")) };
        let rounds = if self.is_recursive { ", in each round of the recursion" } else { "" };
        format!("pipeline {}{after}{rounds}", position + 1)
    }

    /// Each with its position in the pipeline.
    pub(super) fn lines(&self) -> impl Iterator<Item = (usize, String)> {
        let lines = [&self.source].into_iter().chain(self.operators).chain([&self.sink]);
        lines.map(|line| escaped(line)).enumerate().filter(|(_, line)| !line.is_empty())
    }
}

/// A query's pipelines: the source, operators and sink of each, and what it waits for.
///
/// `Display` prints them for people. The wording and the picture may change in any release.
#[derive(Clone, Debug)]
pub struct Explain {
    pub(crate) outlines: &'static [Outline],
}

impl Explain {
    /// The graph of the pipelines, as an SVG document.
    pub fn to_svg(&self) -> String {
        let card = |(position, outline): (usize, &Outline)| Card {
            title: outline.title(position),
            lines: outline.lines().map(|(_, line)| (line, String::new())).collect(),
            notes: Vec::new(),
            after: outline.after,
        };
        svg::draw(&Vec::from_iter(self.outlines.iter().enumerate().map(card)), None)
    }
}

impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outlines.iter().enumerate().try_for_each(|(position, outline)| {
            writeln!(f, "{}", outline.title(position))?;
            outline.lines().try_for_each(|(_, line)| writeln!(f, "  {line}"))
        })
    }
}
