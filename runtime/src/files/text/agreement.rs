//! Makes sure that a file is read in one way where its start has left a choice open.
//!
//! Each block notes the choices that its values made. They are compared in the file's order, so the
//! same line is refused whatever the threads and the size of a block.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::blocks::Block;
use crate::base::error::Result;
use crate::base::hash::digest;
use crate::base::locks::lock;
use crate::base::text::quoted;
use crate::files::field::{Fields, Kind};
use crate::files::format::invalid;
use crate::run::claims::{Claim, Rule};

/// Each has two answers.
#[derive(Clone, Copy)]
pub(super) enum Question {
    HasDecimalPoint,
    HasDayFirst,
    #[cfg(feature = "csv")]
    DoublesQuotes,
    /// Whether a key that is like this field's name stands for it.
    #[cfg(feature = "ndjson")]
    TakesSimilarKey(usize),
    /// The same for a key with a mark at one end, such as `_id`.
    #[cfg(feature = "ndjson")]
    TakesMarkedKey(usize),
}

impl Question {
    /// Those of the two answers differ in the last bit.
    #[inline(always)]
    fn slot(self, answer: bool) -> usize {
        let number = match self {
            Self::HasDecimalPoint => 0,
            Self::HasDayFirst => 1,
            #[cfg(feature = "csv")]
            Self::DoublesQuotes => 2,
            #[cfg(feature = "ndjson")]
            Self::TakesSimilarKey(field) => 4 + field * 2,
            #[cfg(feature = "ndjson")]
            Self::TakesMarkedKey(field) => 3 + field * 2,
        };
        number * 2 + usize::from(answer)
    }

    fn conflict(self) -> &'static str {
        match self {
            Self::HasDecimalPoint => {
                "differ in their decimal separator: say which with `.decimal_separator('.')` or `.decimal_separator(',')`"
            }
            Self::HasDayFirst => {
                "differ in the order of day and month: say how with `.date_format(\"%d/%m/%Y\")` or the like"
            }
            #[cfg(feature = "csv")]
            Self::DoublesQuotes => "differ in how they are quoted: say which way with `.quoting(..)`",
            #[cfg(feature = "ndjson")]
            Self::TakesSimilarKey(_) | Self::TakesMarkedKey(_) => {
                "are different keys that could be one field: give each a field, with `#[record(rename = \"..\")]`"
            }
        }
    }
}

/// The first text that gave each answer in one block.
#[derive(Default)]
pub(crate) struct Answers {
    /// The offset of the record that is being read.
    pub record: usize,
    is_given: Vec<bool>,
    given: Vec<Answer>,
    amounts: Vec<Amount>,
    /// Whether a value was refused because it has two readings.
    pub is_ambiguous: bool,
}

/// The first value of a column with some currency.
struct Amount {
    /// The address of the column's type.
    column: usize,
    currency: String,
    record: usize,
    text: String,
}

/// By column, for all files of a scan: its currency, and the first value that showed it with its place.
pub(super) type Currencies = Mutex<BTreeMap<usize, (String, String)>>;

const CURRENCY_FIX: &str = "read the column as text, or as a type of your own with `#[record(text)]`";

/// Another process has its types at other addresses, so they are numbered.
pub(super) fn currency_claims(currencies: &Currencies, fields: &Fields) -> Vec<Claim> {
    let (currencies, mut types) = (lock(currencies), Vec::from_iter(fields.iter().map(|field| &field.ty)));
    let (mut claims, mut number) = (Vec::new(), 0);
    while let Some(&ty) = types.get(number) {
        match &ty.kind {
            Kind::List(item) => types.push(item),
            Kind::Struct(fields) => types.extend(fields.iter().map(|field| &field.ty)),
            _ => {}
        }
        if let Some((currency, first)) = currencies.get(&std::ptr::from_ref(ty).addr()) {
            let words = ["a column is in two currencies".to_owned(), first.clone(), format!(": {CURRENCY_FIX}")];
            claims.push(Claim::of_input(&("currency", number), Rule::Same, digest(currency), words));
        }
        number += 1;
    }
    claims
}

struct Answer {
    question: Question,
    slot: usize,
    record: usize,
    text: String,
}

impl Answers {
    #[inline(always)]
    pub(super) fn has(&self, question: Question, answer: bool) -> bool {
        self.is_given.get(question.slot(answer)) == Some(&true)
    }

    #[inline(always)]
    pub(super) fn give(&mut self, question: Question, answer: bool, text: &str) {
        if !self.has(question, answer) {
            self.add(question, question.slot(answer), text);
        }
    }

    pub(super) fn give_currency(&mut self, column: usize, currency: &str, text: &str) {
        let mut known = self.amounts.iter().filter(|amount| amount.column == column);
        // A second one is an error already.
        if known.clone().count() < 2 && known.all(|amount| amount.currency != currency) {
            self.amounts.push(Amount {
                column,
                currency: currency.to_owned(),
                record: self.record,
                text: quoted(text),
            });
        }
    }

    #[cold]
    fn add(&mut self, question: Question, slot: usize, text: &str) {
        self.is_given.resize(self.is_given.len().max(slot + 1), false);
        self.is_given[slot] = true;
        self.given.push(Answer { question, slot, record: self.record, text: quoted(text) });
    }
}

/// What the blocks of one file share.
pub(super) struct Agreement {
    file: String,
    state: Mutex<Evidence>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct Evidence {
    turns: usize,
    /// The turns of the blocks that are being parsed.
    open: BTreeSet<usize>,
    /// By slot: the line and the text that first gave the answer.
    settled: BTreeMap<usize, (usize, String, Question)>,
}

/// A block's place in the file's order. Later blocks may wait until it is dropped.
pub(super) struct BlockTurn(Arc<Agreement>, usize);

impl Agreement {
    pub fn new(file: String) -> Arc<Self> {
        Arc::new(Self { file, state: Mutex::default(), turn_ended: Condvar::new() })
    }

    /// For the processes that read the other blocks of the file with this number.
    pub fn claims(&self, file: usize) -> Vec<Claim> {
        let claim = |(slot, (line, text, question)): (&usize, &(usize, String, Question))| {
            let words =
                [self.file.clone(), format!("{text} on line {line}"), format!(", which {}", question.conflict())];
            Claim::of_input(&("spelling", file, slot / 2), Rule::Same, *slot as u64, words)
        };
        lock(&self.state).settled.iter().map(claim).collect()
    }

    pub fn next_turn(self: &Arc<Self>) -> BlockTurn {
        let mut state = lock(&self.state);
        let turn = state.turns;
        state.turns += 1;
        state.open.insert(turn);
        BlockTurn(Arc::clone(self), turn)
    }
}

impl BlockTurn {
    /// Fails at the first answer that contradicts an earlier one. Only a new answer waits for the earlier blocks, and
    /// a block that `has_faults`, which are reported in order.
    pub fn settle(&self, answers: Answers, block: &Block, currencies: &Currencies, has_faults: bool) -> Result<()> {
        let Self(agreement, turn) = self;
        let is_new =
            |amount: &Amount| lock(currencies).get(&amount.column).is_none_or(|(own, _)| *own != amount.currency);
        let is_urgent = has_faults || answers.amounts.iter().any(is_new);
        let must_wait = |state: &mut Evidence| {
            state.open.first() != Some(turn)
                && (is_urgent || answers.given.iter().any(|answer| !state.settled.contains_key(&answer.slot)))
        };
        let mut state =
            agreement.turn_ended.wait_while(lock(&agreement.state), must_wait).unwrap_or_else(PoisonError::into_inner);
        for Amount { column, currency, record, text } in answers.amounts {
            let (currencies, place) = (&mut *lock(currencies), || block.place(&agreement.file, record));
            let (own, first) =
                currencies.entry(column).or_insert_with(|| (currency.clone(), format!("{text} in {}", place())));
            if *own != currency {
                return Err(invalid(place(), format!("{text} here and {first} are in two currencies: {CURRENCY_FIX}")));
            }
        }
        for Answer { question, slot, record, text } in answers.given {
            if let Some((line, earlier, _)) = state.settled.get(&(slot ^ 1)) {
                let problem = format!("{text} here and {earlier} on line {line} {}", question.conflict());
                return Err(invalid(block.place(&agreement.file, record), problem));
            }
            state.settled.entry(slot).or_insert_with(|| (block.line(record), text, question));
        }
        Ok(())
    }
}

impl Drop for BlockTurn {
    fn drop(&mut self) {
        lock(&self.0.state).open.remove(&self.1);
        self.0.turn_ended.notify_all();
    }
}
