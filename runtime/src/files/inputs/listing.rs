//! The files of one scan: listed once, and without those that their paths rule out.

use std::sync::{Arc, OnceLock};

use super::{Content, Entry, Input, Location, Source, local};
use crate::base::error::Result;
#[cfg(feature = "cloud")]
use crate::files::cloud::Search;
use crate::files::field::Origin;
use crate::files::format::Demand;
use crate::files::located::Absent;
#[cfg(feature = "cloud")]
use crate::run::stop::Watch;

pub(crate) struct Listing<'a> {
    inputs: &'a [Input],
    /// Whether the format reads a file from its end.
    #[cfg_attr(not(feature = "cloud"), allow(dead_code))]
    wants_tail: bool,
    /// By input.
    #[cfg(feature = "cloud")]
    searches: OnceLock<Vec<Option<Search>>>,
    entries: OnceLock<Result<Entries>>,
}

#[derive(Clone)]
pub(crate) struct Entries {
    pub kept: Arc<[Arc<Entry>]>,
    pub skipped: usize,
}

/// Opens a file, and gives the fields that it lacks.
type Look<'a> = &'a dyn Fn(&Arc<Entry>) -> Result<Vec<Absent>>;

impl<'a> Listing<'a> {
    pub fn new(inputs: &'a [Input], wants_tail: bool) -> Self {
        Self {
            inputs,
            wants_tail,
            #[cfg(feature = "cloud")]
            searches: OnceLock::new(),
            entries: OnceLock::new(),
        }
    }

    /// Asks the stores for their objects, and does not wait.
    #[cfg(feature = "cloud")]
    pub fn begin(&self, watch: &Watch) -> &[Option<Search>] {
        let search = |(number, input): (usize, &Input)| match &input.0 {
            Source::At(Location::Remote(remote)) => Some(Search::begin(remote, self.wants_tail, number == 0, watch)),
            _ => None,
        };
        self.searches.get_or_init(|| self.inputs.iter().enumerate().map(search).collect())
    }

    pub fn all(&self) -> Result<Vec<Arc<Entry>>> {
        let of_input = |number: usize| match &self.inputs[number].0 {
            Source::At(Location::Path(path)) => local::entries(path),
            #[cfg(feature = "cloud")]
            Source::At(Location::Remote(_)) => {
                self.begin(&Watch::default())[number].as_ref().expect("it is remote").entries()
            }
            Source::Held { name, content } => Ok(vec![Entry::new(name.clone(), content.clone(), false)]),
        };
        let all = (0..self.inputs.len()).map(of_input).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(all.enumerate().map(|(number, entry)| Arc::new(Entry { number, ..entry })).collect())
    }

    /// Whether no input is a pipe or a reader.
    pub fn is_repeatable(&self) -> bool {
        self.inputs.iter().all(|input| match &input.0 {
            Source::At(Location::Path(path)) => {
                local::entries(path).is_ok_and(|entries| entries.iter().all(Entry::can_be_reopened))
            }
            #[cfg(feature = "cloud")]
            Source::At(Location::Remote(_)) => true,
            Source::Held { content, .. } => !matches!(content, Content::Reader(_)),
        })
    }

    pub fn entries(&self, demand: &Demand<'_>, look: Look<'_>) -> Result<Entries> {
        self.entries.get_or_init(|| self.all().map(|all| select(&all, demand, look))).clone()
    }
}

/// A column in a file wins over its folder, and whether a data set has such columns is seen in one of its files.
fn select(all: &[Arc<Entry>], Demand { request, may_pass }: &Demand<'_>, look: Look<'_>) -> Entries {
    let fields = &request.fields;
    let keep = |trusts_folder: &dyn Fn(&Entry, usize) -> bool| {
        let constant = |entry: &Entry, field: usize| {
            let is_trusted = fields[field].ty.origin == Origin::File || trusts_folder(entry, field);
            (fields[field].is_used && is_trusted).then(|| entry.provenance.constant(fields, field).ok()?)?
        };
        let passes = |entry: &&Arc<Entry>| {
            let constants = Vec::from_iter((0..fields.len()).map(|field| constant(entry, field)));
            constants.iter().all(Option::is_none) || may_pass(constants)
        };
        Vec::from_iter(all.iter().filter(passes).cloned())
    };
    let mut kept = keep(&|_, _| true);
    let has_folders = |entry: &&Arc<Entry>| !entry.provenance.folders.is_empty() && entry.can_be_reopened();
    // A file that cannot be read is blank, or the scan says so, or the query has no use for it.
    let looked = |entry: &Arc<Entry>| look(entry).ok().map(|absent| (Arc::clone(entry), absent));
    if kept.len() < all.len()
        && let Some((seen, absent)) = kept.iter().chain(all).filter(has_folders).find_map(looked)
    {
        let is_own = |field: usize| absent.iter().all(|absent| absent.path != fields[field].name);
        if fields.used().any(|(field, _)| is_own(field) && seen.provenance.folder(fields, field).is_some()) {
            kept = keep(&|_, field| !is_own(field));
        }
    }
    Entries { skipped: all.len() - kept.len(), kept: kept.into() }
}

impl Entries {
    /// `None` if a file's length is not known.
    pub fn bytes(&self) -> Option<u64> {
        self.kept.iter().map(|entry| entry.length).sum()
    }

    /// The files beside this one that can be looked at.
    pub fn others(&self, entry: &Entry) -> impl Iterator<Item = &Arc<Entry>> {
        self.kept.iter().filter(move |other| other.number != entry.number && other.can_be_reopened())
    }

    /// For a profile.
    pub fn record(&self, context: &crate::run::context::Context) {
        context.record(|recorder, pipeline| recorder.add_files(pipeline, self.kept.len() + self.skipped, self.skipped));
    }
}
