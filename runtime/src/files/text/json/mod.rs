//! Files with one JSON object per line, or with one array of objects, as a source.

mod array;
mod keys;
pub(crate) mod members;
mod objects;
mod shape;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::objects::{ObjectState, Reader};
use self::shape::Shape;
use super::bad_rows::{Handler, Tolerant};
use super::blocks::{Blocks, whole_lines};
use super::cursor::TextReading;
use super::pass::Pass;
use super::spelling::Spelling;
use super::{Options, Parser, Syntax, TextFormat};
use crate::base::error::{Error, ErrorKind, Result};
use crate::files::columns::Builder;
use crate::files::field::{Fields, Origin, ReadRow, Wanted};
use crate::files::format::{External, Format, Reading};
use crate::files::inputs::{Entry, Input, Paths};
use crate::files::located::{Absent, Found, Located};
use crate::files::request::Request;
use crate::run::claims::{Claim, Rule};

/// The rows of files with one JSON object per line or one array of objects, which may end in `.gz` or `.zst`.
///
/// A key that is absent or `null` is `None`. A number or date in a string is read as in [CSV](crate::External).
pub fn ndjson<T: ReadRow>(paths: impl Paths) -> External<T, Ndjson> {
    External::new(Ndjson::new(paths.to_inputs()))
}

/// The format of [`ndjson()`].
#[derive(Clone)]
pub struct Ndjson {
    options: Options,
    checks_keys: bool,
}

/// NDJSON, with or without a function for its bad rows.
pub trait JsonFormat: TextFormat {
    #[doc(hidden)]
    fn ndjson(&mut self) -> &mut Ndjson;
}

impl JsonFormat for Ndjson {
    fn ndjson(&mut self) -> &mut Ndjson {
        self
    }
}

impl<F: JsonFormat, H> JsonFormat for Tolerant<F, H>
where
    Self: TextFormat,
{
    fn ndjson(&mut self) -> &mut Ndjson {
        self.format.ndjson()
    }
}

impl<T, F: JsonFormat> External<T, F> {
    /// Fails a query that reads an optional field whose key no object has, and which may so be misspelt.
    ///
    /// That is known only at the end of the last file, and so not to a query that stops early.
    #[must_use]
    pub fn check_keys(mut self) -> Self {
        self.format.ndjson().checks_keys = true;
        self
    }
}

impl Ndjson {
    pub(crate) fn new(inputs: Vec<Input>) -> Self {
        Self { options: Options { inputs, ..Options::default() }, checks_keys: false }
    }
}

impl TextFormat for Ndjson {
    fn options(&mut self) -> &mut Options {
        &mut self.options
    }

    fn reading_with<'a>(&'a self, handler: Option<Handler<'a>>) -> Box<dyn Reading<'a> + 'a> {
        let syntax = |request: Arc<Request>| {
            let count = if self.checks_keys { Shape::new(&request.fields).numbers() } else { 0 };
            Ok(Box::new(JsonSyntax {
                options: &self.options,
                request,
                seen: (0..count).map(|_| AtomicBool::new(false)).collect(),
            }) as _)
        };
        TextReading::boxed(&self.options, handler, Box::new(syntax))
    }
}

impl Format for Ndjson {
    fn reading(&self) -> Box<dyn Reading<'_> + '_> {
        self.reading_with(None)
    }
}

/// What stands between the objects of a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    Lines,
    Array,
}

impl Framing {
    /// Lets the blocks of an array be cut as easily as lines.
    pub fn of(blocks: &mut Blocks) -> Result<Self> {
        if !blocks.peek()?.trim_ascii_start().starts_with(b"[") {
            return Ok(Self::Lines);
        }
        let name = blocks.name();
        blocks.adapt(|text| Box::new(array::Items::new(text, name)));
        Ok(Self::Array)
    }

    pub fn whole_records(self, bytes: &[u8]) -> usize {
        match self {
            Self::Lines => whole_lines(bytes),
            Self::Array => memchr::memrchr(array::SEPARATOR, bytes).map_or(0, |end| end + 1),
        }
    }

    /// Those that are not blank, each with its offset.
    pub fn records(self, bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
        let ([one, other], mut next) = (if self == Self::Lines { [b'\n', b'\r'] } else { [array::SEPARATOR; 2] }, 0);
        let records = memchr::memchr2_iter(one, other, bytes).chain([bytes.len()]).map(move |end| {
            let record = bytes[std::mem::replace(&mut next, end + 1)..end].trim_ascii_start();
            (end - record.len(), record.trim_ascii_end())
        });
        records.filter(|(_, record)| !record.is_empty())
    }
}

struct JsonSyntax<'a> {
    options: &'a Options,
    request: Arc<Request>,
    /// By the numbers of a [`Shape`], if keys are checked.
    seen: Arc<[AtomicBool]>,
}

struct JsonFile<'a> {
    request: Arc<Request>,
    seen: Arc<[AtomicBool]>,
    framing: Framing,
    spelling: Spelling<'a>,
    shape: Shape,
    located: Located,
}

impl<'a> Syntax<'a> for JsonSyntax<'a> {
    fn start(&self, blocks: &mut Blocks, entry: &Entry) -> Result<Option<Arc<dyn Parser + 'a>>> {
        let (fields, framing) = (&self.request.fields, Framing::of(blocks)?);
        let (sample, is_whole) = blocks.sample(&|bytes| framing.whole_records(bytes))?;
        if entry.is_found && is_whole && framing.records(sample).next().is_none() {
            return Ok(None);
        }
        let objects = Vec::from_iter(framing.records(sample).filter_map(|(_, record)| str::from_utf8(record).ok()));
        let (mut spelling, mut shape, mut located) =
            (Spelling::new(self.options, true)?, Shape::new(fields), Located::default());
        let mut of_all = Spelling::new(self.options, true)?;
        shape.learn(&objects, fields, &mut of_all);
        for (index, field) in fields.iter().enumerate() {
            let is_given = field.is_used && !shape.keys.has(index);
            let constant = is_given.then(|| entry.provenance.constant(fields, index)).transpose()?.flatten();
            located.absent.extend(constant.iter().map(|_| Absent { path: field.name.to_string(), error: None }));
            let is_line = field.is_used && field.ty.origin == Origin::Line;
            located.found.push(constant.map_or(if is_line { Found::Line } else { Found::Unused }, Found::Constant));
        }
        for object in objects {
            if spelling.agrees_with(&of_all) {
                break;
            }
            spelling.learn(
                &mut shape,
                |shape, own| shape.learn(&[object], fields, own),
                |shape, own, answers| {
                    let (reader, tape) = (Reader::new(own, fields, &[]), &mut members::Tape::default());
                    let state = &mut ObjectState::new(shape, fields, &located.found, &reader, answers);
                    reader.row(object.as_bytes(), (framing, tape), state, &mut builders(fields), answers).is_ok()
                },
            );
        }
        let (request, seen) = (Arc::clone(&self.request), Arc::clone(&self.seen));
        Ok(Some(Arc::new(JsonFile { request, seen, framing, spelling, shape, located })))
    }

    fn findings(&self, has_ended: bool) -> Vec<Claim> {
        // A process that stops early cannot know that a key is missing.
        let claim = |(path, is_seen): (String, Option<bool>)| {
            let is_seen = if has_ended { is_seen? } else { true };
            Some(Claim::of_input(
                &("key", &path),
                Rule::Any,
                is_seen.into(),
                [unseen(&path), String::new(), String::new()],
            ))
        };
        self.sightings().into_iter().filter_map(claim).collect()
    }

    fn finish(&self) -> Result<()> {
        let missing = self.sightings().into_iter().find(|(_, is_seen)| *is_seen == Some(false));
        missing.map_or(Ok(()), |(path, _)| Err(Error::new(ErrorKind::InvalidInput, unseen(&path))))
    }
}

impl JsonSyntax<'_> {
    fn sightings(&self) -> Vec<(String, Option<bool>)> {
        let is_seen = |number: usize| self.seen.get(number).is_some_and(|it| it.load(Relaxed));
        Shape::new(&self.request.fields).sightings(&self.request.fields, &is_seen)
    }
}

fn unseen(path: &str) -> String {
    format!("no object in any file has a key for `{path}`")
}

fn builders(fields: &Fields) -> Vec<Option<Builder>> {
    let builder =
        |field: &Wanted| (field.is_used && field.ty.origin == Origin::Column).then(|| Builder::new(&field.ty));
    fields.iter().map(builder).collect()
}

impl Parser for JsonFile<'_> {
    fn located(&self) -> &Located {
        &self.located
    }

    fn whole_records(&self, bytes: &[u8]) -> usize {
        self.framing.whole_records(bytes)
    }

    fn parse(&self, pass: &mut Pass<'_>) -> Result<Vec<Option<Builder>>> {
        let (fields, block) = (&self.request.fields, pass.block);
        let mut builders = builders(fields);
        let reader = Reader::new(&self.spelling, fields, &self.seen);
        let mut state = ObjectState::new(&self.shape, fields, &self.located.found, &reader, &pass.answers);
        let mut tape = members::Tape::default();
        for (offset, record) in self.framing.records(&block.bytes) {
            if pass.begins(offset) {
                match reader.row(record, (self.framing, &mut tape), &mut state, &mut builders, &mut pass.answers) {
                    Ok(()) => pass.took(),
                    Err(problem) => pass.refuse(offset + record.len(), *problem, "")?,
                }
            }
        }
        Ok(builders)
    }
}
