//! Files with one JSON object per line as a source.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::agreement::{Answers, Question};
use super::blocks::{Block, Blocks, whole_lines};
use super::keys::{Match, MemberNames};
use super::members::{self, Members};
use super::spelling::{Shortcut, Spelling};
use super::{Options, Parser, TextFormat, numbers};
use crate::base::error::{Error, Result};
use crate::files::columns::Builder;
use crate::files::field::{Cell, Kind, ReadRow, Type};
use crate::files::format::{ColumnBatch, Cursor, External, Format, Request, invalid, quoted};
use crate::files::paths::Paths;

/// The rows of files with one JSON object per line, which may end in `.gz` or `.zst`.
///
/// A key that is absent or `null` is `None`. A number or date in a string is read as in [CSV](crate::External).
pub fn ndjson<T: ReadRow>(paths: impl Paths) -> External<T, Ndjson> {
    External::new(Ndjson(Options { paths: paths.to_paths(), ..Options::default() }))
}

/// The format of [`ndjson()`].
#[derive(Clone)]
pub struct Ndjson(Options);

impl TextFormat for Ndjson {
    fn options(&mut self) -> &mut Options {
        &mut self.0
    }
}

impl Format for Ndjson {
    fn estimated_rows(&self) -> Option<usize> {
        self.0.estimated_rows()
    }

    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>> {
        super::open(
            &self.0,
            request,
            Box::new(|blocks, request| Ok(Arc::new(JsonFile::new(&self.0, blocks, request)?))),
        )
    }
}

/// `None` if it is no string.
fn string(value: &str) -> Option<Cow<'_, str>> {
    let inner = unquoted(value)?;
    if inner.contains('\\') { serde_json::from_str(value).ok().map(Cow::Owned) } else { Some(Cow::Borrowed(inner)) }
}

#[inline(always)]
fn unquoted(value: &str) -> Option<&str> {
    value.strip_prefix('"')?.strip_suffix('"')
}

/// The lines that are not blank, each with its offset.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let lines = memchr::memchr2_iter(b'\n', b'\r', bytes)
        .chain([bytes.len()])
        .map(move |end| (start, &bytes[std::mem::replace(&mut start, end + 1)..end]));
    lines.filter(|(_, line)| !line.trim_ascii().is_empty())
}

struct JsonFile<'a> {
    name: String,
    request: Arc<Request>,
    spelling: Spelling<'a>,
    keys: MemberNames,
}

fn observe(spelling: &mut Spelling<'_>, value: &str, kind: &Kind) {
    match kind {
        Kind::List(item) => {
            let items: Vec<&RawValue> = serde_json::from_str(value).unwrap_or_default();
            items.into_iter().for_each(|value| observe(spelling, value.get(), &item.kind));
        }
        _ => string(value).into_iter().for_each(|text| spelling.observe(&text, kind)),
    }
}

fn keys_of<'a>(members: &Members<'a>) -> Vec<Cow<'a, str>> {
    members.iter().map(|&(key, _)| string(key).unwrap_or_default()).collect()
}

impl<'a> JsonFile<'a> {
    fn new(options: &'a Options, blocks: &mut Blocks, request: &Arc<Request>) -> Result<Self> {
        let (name, sample) = (blocks.name(), blocks.sample()?);
        let (mut spelling, mut keys, mut objects) = (Spelling::new(options, true)?, MemberNames::default(), Vec::new());
        for (_, line) in lines(sample) {
            let mut members = Vec::new();
            let _ = members::read(line, &mut members);
            keys.learn(&keys_of(&members), request);
            objects.push(members);
        }
        for (key, value) in objects.into_iter().flatten() {
            if let Some(found) = string(key).and_then(|key| keys.find(&key, request)) {
                observe(&mut spelling, value, &request.fields[found.field].ty.kind);
            }
        }
        Ok(Self { name, request: Arc::clone(request), spelling, keys })
    }

    /// Which of an object's several keys for a field is read. The rule is that for a header.
    fn choose(&self, field: usize, members: &Members<'_>, place: &dyn Fn() -> String) -> Result<(usize, Match)> {
        let keys = keys_of(members);
        let found = |(position, key): (usize, &Cow<'_, str>)| Some((position, self.keys.find(key, &self.request)?));
        let rivals: Vec<_> = keys.iter().enumerate().filter_map(found).filter(|(_, it)| it.field == field).collect();
        let names: Vec<_> = rivals.iter().map(|&(position, _)| &keys[position]).collect();
        // Finding the line takes a pass over the block, so that is left to a failure.
        let locate = |place: &str| self.request.locate_one(field, &names, place);
        locate("").or_else(|_| locate(&place())).map(|rival| rivals[rival])
    }

    fn lacks(&self, field: usize, members: &Members<'_>, place: &str) -> Error {
        let keys = keys_of(members);
        self.request.locate_one(field, &keys, place).map_or_else(
            |error| error,
            |similar| {
                let (name, key) = (self.request.fields[field].name, quoted(&keys[similar]));
                let fix = "if it can be missing, make the field an `Option`";
                invalid(place, format!("there is no column `{name}`, and in this file {key} is another one: {fix}"))
            },
        )
    }

    fn cell<'t>(&self, text: &'t str, ty: &Type, answers: &mut Answers) -> Result<Cell<'t>, String> {
        let cell = match (text.as_bytes()[0], &ty.kind) {
            (b'n', _) if ty.optional => return Ok(Cell::Missing),
            (b'n', _) => return Err("is missing: make the field an `Option`".to_owned()),
            (b'[', Kind::List(item)) => {
                let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
                Cell::List(
                    items
                        .into_iter()
                        .map(|value| self.cell(value.get(), item, answers))
                        .collect::<Result<_, _>>()
                        .map_err(|cause| format!("has an item that {cause}"))?,
                )
            }
            (b'[' | b'{', kind) | (_, kind @ Kind::List(_)) => return Err(format!("is no {kind}")),
            // A JSON number has a point, however the strings are spelt.
            (b'-' | b'0'..=b'9', kind) if kind.is_number() => {
                match (numbers::plain(text.as_bytes(), kind.scale()), kind) {
                    (Some(units), Kind::Integer { .. } | Kind::Decimal { .. }) => kind.cell(units.into())?,
                    (_, Kind::Float { wide: true })
                        if let Ok(float) = text.parse::<f64>()
                            && float.is_finite() =>
                    {
                        Cell::Float(float)
                    }
                    _ => numbers::cell(
                        &numbers::normalized(text, '.').ok_or_else(|| format!("is out of range for {kind}"))?,
                        kind,
                    )?,
                }
            }
            (b'"', _) => {
                return match string(text).ok_or("has an escape that is no character")? {
                    Cow::Borrowed(text) => self.spelling.cell(Cow::Borrowed(text.as_bytes()), true, ty, answers),
                    Cow::Owned(text) => self.spelling.cell(Cow::Owned(text.into_bytes()), true, ty, answers),
                };
            }
            _ => return self.spelling.cell(Cow::Borrowed(text.as_bytes()), true, ty, answers),
        };
        ty.check.map_or(Ok(()), |check| check(cell.clone())).map(|()| cell)
    }
}

impl Parser for JsonFile<'_> {
    fn whole_records(&self, bytes: &[u8]) -> usize {
        whole_lines(bytes)
    }

    fn parse(&self, block: &Block, answers: &mut Answers) -> Result<ColumnBatch> {
        let fields = &self.request.fields;
        let mut builders: Vec<_> = fields.iter().map(|field| field.is_used.then(|| Builder::new(&field.ty))).collect();
        let mut shortcuts: Vec<_> = fields.iter().map(|field| self.spelling.shortcut(&field.ty, answers)).collect();
        let can_misread =
            self.spelling.assumes_point() && self.request.used().any(|(_, field)| field.ty.kind.is_number());
        let (mut rows, mut members, mut values) = (0, Vec::new(), vec![None; fields.len()]);
        // Most objects have the keys of the one before, in the same order.
        let (mut last_keys, bare) =
            (Vec::new(), Vec::from_iter(fields.iter().map(|field| Shortcut::of_number(&field.ty))));
        for (offset, line) in lines(&block.bytes) {
            let place = || block.place(&self.name, offset);
            let is_plain = members::read(line, &mut members).map_err(|problem| invalid(place(), problem))?;
            answers.record = offset;
            last_keys.resize(last_keys.len().max(members.len()), ("", None));
            for (&(raw_key, value), last) in members.iter().zip(&mut last_keys) {
                if last.0 != raw_key {
                    *last = (raw_key, self.keys.find(&string(raw_key).unwrap_or_default(), &self.request));
                }
                let Some(found) = last.1 else { continue };
                let field = found.field;
                if !fields[field].is_used {
                    if can_misread
                        && fields[field].ty.kind.is_number()
                        && let Some(text) = string(value)
                    {
                        self.spelling.glance(text.as_bytes(), answers);
                    }
                } else if values[field].is_none() {
                    values[field] = Some((raw_key, value, found));
                } else {
                    let (position, found) = self.choose(field, &members, &place)?;
                    answers.give(Question::TakesSimilarKey(field), false, fields[field].name);
                    values[field] = Some((members[position].0, members[position].1, found));
                }
            }
            for (index, field) in self.request.used() {
                let (found, Some(builder)) = (values[index].take(), &mut builders[index]) else { continue };
                let found = found.map(|(key, value, found)| {
                    found.note(&key[1..key.len() - 1], answers);
                    value
                });
                let is_pushed = found.is_some_and(|value| match unquoted(value) {
                    Some(text) => (is_plain || !text.contains('\\')) && shortcuts[index].push_text(text, builder),
                    None => bare[index].push_text(value, builder),
                });
                if is_pushed {
                    continue;
                }
                let cell = match found {
                    None if field.ty.optional => Cell::Missing,
                    found => {
                        let value = found.ok_or_else(|| self.lacks(index, &members, &place()))?;
                        let text = || quoted(&string(value).unwrap_or(value.into()));
                        self.cell(value, &field.ty, answers).map_err(|cause| {
                            invalid(
                                format!("{}, column `{}`", place(), field.name),
                                format!("the value {} {cause}", text()),
                            )
                        })?
                    }
                };
                builder.push(cell);
                if matches!(shortcuts[index], Shortcut::Whole { .. }) && found.is_some_and(|it| it.starts_with('"')) {
                    shortcuts[index] = self.spelling.shortcut(&field.ty, answers);
                }
            }
            rows += 1;
        }
        Ok(ColumnBatch::new(rows, builders.into_iter().map(|builder| builder.map(Builder::finish)).collect()))
    }
}
