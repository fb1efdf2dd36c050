//! Which keys of an NDJSON file stand for which fields.
//!
//! As in a header, a key that is only like a field's name gives way to the name itself. Objects may
//! spell one key in several ways, so it does so only on a sign that it means something else: it
//! stands beside the name in one object, or it has a mark at one end, as `_id` and `@type` have.

use std::borrow::Cow;

use crate::files::field::Fields;
use crate::files::text::agreement::{Answers, Question};

#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Exact,
    Similar,
    Marked,
}

/// The keys at the start of a file, each with its field.
#[derive(Default)]
pub(super) struct MemberNames {
    known: foldhash::HashMap<String, Option<(usize, Likeness)>>,
}

/// A key's field.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub field: usize,
    likeness: Likeness,
    is_known: bool,
}

fn likeness(key: &str, fields: &Fields) -> Option<(usize, Likeness)> {
    fn ends(name: &str) -> [Option<char>; 2] {
        let name = name.trim();
        [name.chars().next(), name.chars().next_back()].map(|end| end.filter(|end| !end.is_alphanumeric()))
    }
    let field = fields.field_for(key)?;
    Some(match &*fields[field].name {
        name if name == key => (field, Likeness::Exact),
        name if ends(name) == ends(key) => (field, Likeness::Similar),
        _ => (field, Likeness::Marked),
    })
}

impl MemberNames {
    /// Takes the keys of one of the first objects.
    pub fn learn(&mut self, keys: &[Cow<'_, str>], fields: &Fields) {
        let mut exact = Vec::new();
        for key in keys {
            let found = self.known.get(&**key).copied().unwrap_or_else(|| {
                let found = self.unknown(key, fields);
                self.known.insert(key.to_string(), found);
                if let Some((field, Likeness::Exact)) = found {
                    let marked = self.known.values_mut().filter(|other| **other == Some((field, Likeness::Marked)));
                    marked.for_each(|other| *other = None);
                }
                found
            });
            exact.extend(found.filter(|&(_, likeness)| likeness == Likeness::Exact).map(|(field, _)| field));
        }
        for key in keys {
            if let Some(found) = self.known.get_mut(&**key) {
                found.take_if(|(field, likeness)| *likeness == Likeness::Similar && exact.contains(field));
            }
        }
    }

    /// Whether one of them stands for the field.
    pub fn has(&self, field: usize) -> bool {
        self.known.values().flatten().any(|&(own, _)| own == field)
    }

    /// `None` if the key is no field's.
    #[inline(always)]
    pub fn find(&self, key: &str, fields: &Fields) -> Option<Match> {
        let known = self.known.get(key);
        let (field, likeness) = known.copied().unwrap_or_else(|| self.unknown(key, fields))?;
        Some(Match { field, likeness, is_known: known.is_some() })
    }

    fn unknown(&self, key: &str, fields: &Fields) -> Option<(usize, Likeness)> {
        likeness(key, fields)
            .filter(|&(field, likeness)| likeness != Likeness::Marked || !self.known.contains_key(&*fields[field].name))
    }
}

impl Match {
    /// Notes that the key is read, since later objects may show what the first ones did not. `number` is its field's.
    #[inline(always)]
    pub fn note(self, number: usize, key: &str, answers: &mut Answers) {
        match self.likeness {
            Likeness::Exact if self.is_known => {}
            Likeness::Exact => answers.give(Question::TakesMarkedKey(number), false, key),
            Likeness::Similar => answers.give(Question::TakesSimilarKey(number), true, key),
            Likeness::Marked => answers.give(Question::TakesMarkedKey(number), true, key),
        }
    }
}
