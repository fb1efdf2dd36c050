//! What each process of a cluster has seen for itself, and must be compared with what the others have.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hash::digest;

#[derive(Clone)]
pub struct Claim {
    /// Claims with the same topic are compared.
    pub(crate) topic: u64,
    pub(crate) rule: Rule,
    pub(crate) value: u64,
    pub(crate) kind: ErrorKind,
    /// The parts of a message: how it starts, this value in words if that helps, and how it ends.
    pub(crate) words: [String; 3],
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Same,
    /// Some value must not be zero.
    Any,
    /// Of the sum.
    AtMost(u64),
}

impl Claim {
    /// `what` completes "the processes differ in", and is the topic.
    pub(crate) fn same(what: &str, value: &(impl Hash + ?Sized), shown: String) -> Self {
        let words = [format!("the processes differ in {what}"), shown, String::new()];
        Self { topic: digest(what), rule: Rule::Same, value: digest(value), kind: ErrorKind::Cluster, words }
    }

    #[cfg(feature = "__text")]
    pub(crate) fn of_input(topic: &impl Hash, rule: Rule, value: u64, words: [String; 3]) -> Self {
        Self { topic: digest(topic), rule, value, kind: ErrorKind::InvalidInput, words }
    }

    #[must_use]
    pub(crate) fn advising(mut self, advice: &str) -> Self {
        self.words[2] = format!("; {advice}");
        self
    }

    /// Keeps it apart from the claims in the same words about something else.
    #[must_use]
    pub(crate) fn about(self, subject: usize) -> Self {
        Self { topic: digest(&(self.topic, subject)), ..self }
    }
}

/// The claims of one run. One of [`Rule::Same`] also holds against those of later stages.
#[derive(Default)]
pub(crate) struct Ledger(BTreeMap<u64, (usize, Claim)>);

impl Ledger {
    /// Takes the claims by rank, and so gives the same error in every process.
    pub fn check(&mut self, claims: Vec<Vec<Claim>>) -> Result<()> {
        let mut sums = BTreeMap::<u64, (u64, Claim)>::new();
        for (rank, claim) in (0..).zip(claims).flat_map(|(rank, own)| own.into_iter().map(move |it| (rank, it))) {
            if !matches!(claim.rule, Rule::Same) {
                let (value, (sum, _)) = (claim.value, sums.entry(claim.topic).or_insert((0, claim)));
                *sum = sum.saturating_add(value);
                continue;
            }
            let (first, earlier) = self.0.entry(claim.topic).or_insert_with(|| (rank, claim.clone()));
            if earlier.value != claim.value {
                let [start, own, end] = &claim.words;
                let ranks = match &earlier.words[1] {
                    other if other == own => format!("rank {rank} has another than rank {first}"),
                    other => format!("rank {first} has {other}, and rank {rank} has {own}"),
                };
                return Err(Error::reported(claim.kind, format!("{start}: {ranks}{end}")));
            }
        }
        let is_broken =
            |(sum, claim): &(u64, Claim)| if let Rule::AtMost(most) = claim.rule { *sum > most } else { *sum == 0 };
        sums.into_values()
            .find(is_broken)
            .map_or(Ok(()), |(_, claim)| Err(Error::reported(claim.kind, claim.words.concat())))
    }
}
