//! The steps in which the processes tell each other small values.

use std::cell::RefCell;
use std::mem::take;

use crate::base::error::{Error, ErrorKind, Result};
use crate::exchange::encode::{Encode, valid};
use crate::run::claims::{Claim, Ledger, Rule};
use crate::run::link::{Link, Portion, Traffic};

pub(crate) struct Peers<'a> {
    pub link: &'a dyn Link,
    ledger: RefCell<Ledger>,
}

/// What a step is for. Processes that are out of step would otherwise misread each other.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Start,
    Stage,
    Keys,
    Ranges,
    #[cfg(any(feature = "parquet", feature = "__text"))]
    Write,
    Profile,
}

/// One parcel for each rank and one from each.
struct Letters {
    outgoing: Vec<Option<Vec<u8>>>,
    incoming: Vec<Option<Vec<u8>>>,
}

impl Traffic for Letters {
    fn next(&mut self, to: usize) -> Result<Option<Vec<u8>>> {
        Ok(self.outgoing[to].take())
    }

    fn receive(&mut self, from: usize, parcel: Vec<u8>) -> Result<()> {
        self.incoming[from].replace(parcel).map_or(Ok(()), |_| Err(out_of_step(from)))
    }
}

pub(super) fn out_of_step(rank: usize) -> Error {
    Error::new(ErrorKind::Cluster, format!("rank {rank} has sent what does not fit this step of the query"))
}

impl<'a> Peers<'a> {
    pub fn new(link: &'a dyn Link) -> Self {
        Self { link, ledger: RefCell::default() }
    }

    /// Sends each rank its own bytes, and gives those from each.
    pub fn deal(&self, topic: Topic, mut letters: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let Portion { rank, ranks } = self.link.process();
        letters.iter_mut().for_each(|letter| letter.push(topic as u8));
        let mut incoming = vec![None; ranks];
        incoming[rank] = Some(take(&mut letters[rank]));
        let mut letters = Letters { outgoing: letters.into_iter().map(Some).collect(), incoming };
        self.link.step(&mut letters)?;
        let open = |(from, letter): (usize, Option<Vec<u8>>)| {
            letter
                .and_then(|mut letter| (letter.pop()? == topic as u8).then_some(letter))
                .ok_or_else(|| out_of_step(from))
        };
        letters.incoming.into_iter().enumerate().map(open).collect()
    }

    /// Gives the value of each rank, once the claims of all have been found to fit.
    pub fn gather<T: Encode>(&self, topic: Topic, value: &T) -> Result<Vec<T>> {
        let mut letter = Vec::new();
        self.link.take_claims().encode(&mut letter);
        value.encode(&mut letter);
        let letters = self.deal(topic, vec![letter; self.link.process().ranks])?;
        let mut letters = Vec::from_iter(letters.iter().map(Vec::as_slice));
        // The values of another query may be of another type.
        self.ledger.borrow_mut().check(letters.iter_mut().map(Vec::decode).collect())?;
        Ok(letters.iter_mut().map(T::decode).collect())
    }
}

impl Encode for Claim {
    fn encode(&self, out: &mut Vec<u8>) {
        let rule = match self.rule {
            Rule::Same => (0_u8, 0),
            Rule::Any => (1, 0),
            Rule::AtMost(most) => (2, most),
        };
        (self.topic, rule, self.value, self.kind as u8).encode(out);
        self.words.encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        let (topic, (rule, most), value, kind, words): (_, (u8, _), _, _, _) = Encode::decode(bytes);
        let rule = *valid([Rule::Same, Rule::Any, Rule::AtMost(most)].get(usize::from(rule)));
        Self { topic, rule, value, kind: ErrorKind::numbered(kind), words }
    }
}
