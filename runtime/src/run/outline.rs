//! What the macro says about each pipeline, for plans, profiles and messages.

use crate::base::text::escaped;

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
    pub(crate) fn title(&self, position: usize) -> String {
        let after: Vec<_> = self.after.iter().map(|other| (other + 1).to_string()).collect();
        let after = if after.is_empty() { String::new() } else { format!(", after {}", after.join(", ")) };
        let rounds = if self.is_recursive { ", in each round of the recursion" } else { "" };
        format!("pipeline {}{after}{rounds}", position + 1)
    }

    /// Each with its position in the pipeline.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, String)> {
        let lines = [&self.source].into_iter().chain(self.operators).chain([&self.sink]);
        lines.map(|line| escaped(line)).enumerate().filter(|(_, line)| !line.is_empty())
    }
}
