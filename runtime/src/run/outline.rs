//! What the macro says about each pipeline, for plans, profiles and messages.

use crate::base::text::escaped;

/// One pipeline, in the user's words.
#[derive(Debug)]
pub struct Outline {
    pub source: &'static str,
    /// One that is empty is not worth showing.
    pub operators: &'static [&'static str],
    pub sink: &'static str,
    /// The numbers of the pipelines that it waits for.
    pub after: &'static [usize],
    /// Whether it reads one of the user's sources, and not an earlier result.
    pub reads_source: bool,
    pub is_recursive: bool,
    pub role: Role,
}

/// When a pipeline runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Ordinary,
    /// In a `partitioned` query: first, to see whether all fits in memory.
    Attempt,
    /// Otherwise, once.
    Whole,
    /// Otherwise, for each partition.
    Each,
    /// In place of the ordinary plan, which needs no partitions, if there are several processes.
    OnCluster,
}

impl Outline {
    pub(crate) fn is_result(&self) -> bool {
        self.sink == "output"
    }

    /// What may help where it has reached the memory limit.
    pub(crate) fn advice(&self) -> &'static str {
        match self.role {
            _ if self.is_result() => ": `for_each`, a `Sink` or a file takes a result of any size",
            _ if self.is_recursive => ": a recursion holds all its rows in memory",
            Role::Ordinary => ": with `partitioned` before its first clause, a query goes on with the disk",
            Role::Attempt | Role::Whole | Role::OnCluster => ": it has no key by which its rows could be split",
            Role::Each => "",
        }
    }

    /// Each with its position in the pipeline.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, String)> {
        let lines = [&self.source].into_iter().chain(self.operators).chain([&self.sink]);
        lines.map(|line| escaped(line)).enumerate().filter(|(_, line)| !line.is_empty())
    }
}

/// The pipelines of a query, and of the queries that are its sources. A *position* counts through all, those first.
#[derive(Clone, Debug)]
pub struct Outlines {
    pub(super) own: &'static [Outline],
    inner: Vec<Inner>,
}

#[derive(Clone, Debug)]
struct Inner {
    /// The number of the pipeline that scans it.
    pipeline: usize,
    slot: usize,
    outlines: Outlines,
}

/// A pipeline among all.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub outline: &'static Outline,
    /// `2.1` is the first of the query that pipeline 2 scans.
    pub label: String,
    /// The positions of those that it waits for or takes its rows from.
    pub after: Vec<usize>,
}

impl Outlines {
    pub(crate) fn new(own: &'static [Outline]) -> Self {
        Self { own, inner: Vec::new() }
    }

    pub(crate) fn nest(&mut self, pipeline: usize, slot: usize, outlines: Self) {
        self.inner.push(Inner { pipeline, slot, outlines });
    }

    pub(crate) fn len(&self) -> usize {
        self.own.len() + self.inner_len()
    }

    pub(crate) fn is_partitioned(&self) -> bool {
        self.own[0].role != Role::Ordinary || self.inner.iter().any(|inner| inner.outlines.is_partitioned())
    }

    pub(crate) fn inner_len(&self) -> usize {
        self.inner.iter().map(|inner| inner.outlines.len()).sum()
    }

    /// The query that is scanned into this slot, after the position of its first pipeline.
    pub(crate) fn inner(&self, slot: usize) -> (usize, &Self) {
        let found = self.inner.iter().position(|inner| inner.slot == slot).expect("each source was asked for its plan");
        (self.inner[..found].iter().map(|inner| inner.outlines.len()).sum(), &self.inner[found].outlines)
    }

    /// By position.
    pub(crate) fn placed(&self) -> Vec<Placed> {
        let mut all = Vec::new();
        self.place("", &mut all);
        all
    }

    fn place(&self, prefix: &str, all: &mut Vec<Placed>) {
        let mut outputs = Vec::new();
        for Inner { pipeline, outlines, .. } in &self.inner {
            outlines.place(&format!("{prefix}{}.", pipeline + 1), all);
            outputs.push((*pipeline, all.len() - 1));
        }
        let first = all.len();
        all.extend(self.own.iter().enumerate().map(|(number, outline)| {
            let scanned = outputs.iter().filter(|output| output.0 == number).map(|output| output.1);
            let after = scanned.chain(outline.after.iter().map(|other| first + other)).collect();
            Placed { outline, label: format!("{prefix}{}", number + 1), after }
        }));
    }
}

impl Placed {
    pub fn title(&self, all: &[Self]) -> String {
        let after = Vec::from_iter(self.after.iter().map(|&other| &*all[other].label));
        let after = if after.is_empty() { String::new() } else { format!(", after {}", after.join(", ")) };
        let rounds = if self.outline.is_recursive { ", in each round of the recursion" } else { "" };
        let role = match self.outline.role {
            Role::Ordinary | Role::Whole => "",
            Role::Attempt => ", if all fits in memory",
            Role::Each => ", for each partition",
            Role::OnCluster => ", on a cluster",
        };
        format!("pipeline {}{after}{rounds}{role}", self.label)
    }
}
