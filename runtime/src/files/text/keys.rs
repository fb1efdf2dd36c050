//! Which keys of an NDJSON file stand for which fields.
//!
//! As in a header, a key that is only like a field's name gives way to the name itself. Objects may
//! spell one key in several ways, so it does so only on a sign that it means something else: it
//! stands beside the name in one object, or it has a mark at one end, as `_id` and `@type` have.

use std::borrow::Cow;

use super::agreement::{Answers, Question};
use crate::files::format::Request;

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

fn likeness(key: &str, request: &Request) -> Option<(usize, Likeness)> {
    fn ends(name: &str) -> [Option<char>; 2] {
        let name = name.trim();
        [name.chars().next(), name.chars().next_back()].map(|end| end.filter(|end| !end.is_alphanumeric()))
    }
    let field = request.field_for(key)?;
    Some(match request.fields[field].name {
        name if name == key => (field, Likeness::Exact),
        name if ends(name) == ends(key) => (field, Likeness::Similar),
        _ => (field, Likeness::Marked),
    })
}

impl MemberNames {
    /// Takes the keys of one of the first objects.
    pub fn learn(&mut self, keys: &[Cow<'_, str>], request: &Request) {
        let mut exact = Vec::new();
        for key in keys {
            let found = self.known.get(&**key).copied().unwrap_or_else(|| {
                let found = self.unknown(key, request);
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

    /// `None` if the key is no field's.
    #[inline(always)]
    pub fn find(&self, key: &str, request: &Request) -> Option<Match> {
        let known = self.known.get(key);
        let (field, likeness) = known.copied().unwrap_or_else(|| self.unknown(key, request))?;
        Some(Match { field, likeness, is_known: known.is_some() })
    }

    fn unknown(&self, key: &str, request: &Request) -> Option<(usize, Likeness)> {
        likeness(key, request).filter(|&(field, likeness)| {
            likeness != Likeness::Marked || !self.known.contains_key(request.fields[field].name)
        })
    }
}

impl Match {
    /// Notes that the key is read, since later objects may show what the first ones did not.
    #[inline(always)]
    pub fn note(self, key: &str, answers: &mut Answers) {
        match self.likeness {
            Likeness::Exact if self.is_known => {}
            Likeness::Exact => answers.give(Question::TakesMarkedKey(self.field), false, key),
            Likeness::Similar => answers.give(Question::TakesSimilarKey(self.field), true, key),
            Likeness::Marked => answers.give(Question::TakesMarkedKey(self.field), true, key),
        }
    }
}
