//! [`Explain`]: a query's pipelines, before it runs.

use std::fmt;

use super::svg;
use super::svg::Card;
use crate::run::outline::Placed;

/// A query's pipelines: the source, operators and sink of each, and what it waits for.
///
/// `Display` prints them for people. The wording and the picture may change in any release.
#[derive(Clone, Debug)]
pub struct Explain {
    pub(crate) pipelines: Vec<Placed>,
}

impl Explain {
    /// The graph of the pipelines, as an SVG document.
    pub fn to_svg(&self) -> String {
        let card = |placed: &Placed| Card {
            title: placed.title(&self.pipelines),
            lines: placed.outline.lines().map(|(_, line)| (line, String::new())).collect(),
            notes: Vec::new(),
            after: placed.after.clone(),
        };
        svg::draw(&Vec::from_iter(self.pipelines.iter().map(card)), None)
    }
}

impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pipelines.iter().try_for_each(|placed| {
            writeln!(f, "{}", placed.title(&self.pipelines))?;
            placed.outline.lines().try_for_each(|(_, line)| writeln!(f, "  {line}"))
        })
    }
}
