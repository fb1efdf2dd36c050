//! [`Explain`]: a query's pipelines, before it runs.

use std::fmt;

use super::svg;
use super::svg::Card;
use crate::run::outline::Outline;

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
