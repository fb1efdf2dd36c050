//! Reads JSON values into the columns of their fields.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Framing;
use super::keys::Match;
use super::members::{self, Tape, Value, string, unquoted};
use super::shape::{Shape, fields_inside, innermost};
use crate::base::text::quoted;
use crate::files::columns::Builder;
use crate::files::field::{Cell, Fields, Kind, Logical, Type};
use crate::files::located::Found;
use crate::files::spelt::numbers;
use crate::files::text::agreement::{Answers, Question};
use crate::files::text::pass::Problem;
use crate::files::text::spelling::{Shortcut, Spelling};

/// Boxed, so that it travels in a register.
type Outcome = Result<(), Box<Problem>>;

fn problem(cause: String) -> Box<Problem> {
    Box::new(cause.into())
}

pub(super) struct Reader<'a> {
    spelling: &'a Spelling<'a>,
    /// Whether a number that the query does not use may show that it misreads those that it does.
    can_misread: bool,
    seen: &'a [AtomicBool],
}

/// One struct of a row, in one block.
pub(super) struct ObjectState<'a, 't> {
    shape: &'a Shape,
    fields: &'a Fields,
    /// For the row itself: what stands in for a key that is not there.
    fallbacks: &'a [Found],
    /// Most objects have the keys of the one before, in the same order.
    last_keys: Vec<(&'t str, Option<Match>)>,
    /// By field: the index of its value in the record in hand.
    values: Vec<Option<(usize, Match)>>,
    inner: Vec<FieldState<'a, 't>>,
}

/// For the innermost type of a field.
struct FieldState<'a, 't> {
    of_string: Shortcut,
    of_number: Shortcut,
    object: Option<ObjectState<'a, 't>>,
}

impl<'a> ObjectState<'a, '_> {
    pub fn new(
        shape: &'a Shape,
        fields: &'a Fields,
        fallbacks: &'a [Found],
        reader: &Reader<'_>,
        answers: &Answers,
    ) -> Self {
        let inner = fields.iter().zip(&shape.inner).map(|(field, shape)| FieldState {
            of_string: reader.spelling.shortcut(innermost(&field.ty), answers),
            of_number: Shortcut::of_number(innermost(&field.ty)),
            object: shape
                .as_ref()
                .zip(fields_inside(&field.ty))
                .map(|(shape, fields)| Self::new(shape, fields, &[], reader, answers)),
        });
        let values = vec![None; fields.len()];
        Self { shape, fields, fallbacks, last_keys: Vec::new(), values, inner: inner.collect() }
    }

    /// Which of an object's several keys for a field is read. The rule is that for a header.
    #[cold]
    fn choose(&self, object: Value<'_, '_>, field: usize) -> Result<(usize, Match), Box<Problem>> {
        let (keys, members) = (object.keys(), Vec::from_iter(object.children()));
        let found = |(position, key): (usize, &Cow<'_, str>)| Some((position, self.shape.keys.find(key, self.fields)?));
        let rivals: Vec<_> = keys.iter().enumerate().filter_map(found).filter(|(_, it)| it.field == field).collect();
        let names: Vec<_> = rivals.iter().map(|&(position, _)| &keys[position]).collect();
        let (position, found) = rivals[self.fields.find(field, &names).map_err(problem)?.unwrap_or(0)];
        Ok((members[position].index, found))
    }

    #[cold]
    fn lacks(&self, object: Value<'_, '_>, field: usize) -> Box<Problem> {
        let (keys, name) = (object.keys(), &self.fields[field].name);
        problem(match self.fields.find(field, &keys) {
            Ok(Some(similar)) => {
                let (key, fix) = (quoted(&keys[similar]), "if it can be missing, make the field an `Option`");
                format!("there is no column `{name}`, and in this file {key} is another one: {fix}")
            }
            Ok(None) => self.fields.lacking(field, &keys),
            Err(several) => several,
        })
    }
}

impl<'a> Reader<'a> {
    pub fn new(spelling: &'a Spelling<'a>, fields: &Fields, seen: &'a [AtomicBool]) -> Self {
        let has_numbers = fields.used().any(|(_, field)| field.ty.has(&|ty| ty.kind.is_number()));
        Self { spelling, can_misread: spelling.assumes_point() && has_numbers, seen }
    }

    #[inline(always)]
    pub fn row<'t>(
        &self,
        record: &'t [u8],
        (framing, tape): (Framing, &mut Tape<'t>),
        state: &mut ObjectState<'_, 't>,
        builders: &mut [Option<Builder>],
        answers: &mut Answers,
    ) -> Outcome {
        let text = str::from_utf8(record);
        let text = text.map_err(|_| {
            problem("it is not UTF-8: name the file's encoding, such as `.encoding(\"windows-1252\")`".into())
        })?;
        let is_plain = tape.read(text, b'{').map_err(|at| {
            let rule = if framing == Framing::Lines {
                "each line must be one JSON object"
            } else {
                "each item must be an object"
            };
            problem(format!("{rule}, and this is {}: {}", quoted(text), members::unexpected(text, at)))
        })?;
        self.object(tape.root(), state, builders, is_plain, answers)
    }

    #[inline(always)]
    fn note_seen(&self, number: usize) {
        self.seen.get(number).into_iter().filter(|seen| !seen.load(Relaxed)).for_each(|seen| seen.store(true, Relaxed));
    }

    /// If it `is_plain`, no string in it has an escape.
    fn object<'t>(
        &self,
        object: Value<'_, 't>,
        state: &mut ObjectState<'_, 't>,
        builders: &mut [Option<Builder>],
        is_plain: bool,
        answers: &mut Answers,
    ) -> Outcome {
        let (shape, fields) = (state.shape, state.fields);
        self.note_seen(shape.number);
        state.values.fill(None);
        for (position, member) in object.children().enumerate() {
            if position == state.last_keys.len() {
                state.last_keys.push(("", None));
            }
            let last = &mut state.last_keys[position];
            if !member.has_key(last.0) {
                *last = (member.key(), shape.keys.find(&string(member.key()).unwrap_or_default(), fields));
            }
            let Some(found @ Match { field, .. }) = last.1 else { continue };
            if !fields[field].is_used {
                if self.can_misread
                    && fields[field].ty.kind.is_number()
                    && let Some(text) = string(member.text())
                {
                    self.spelling.glance(text.as_bytes(), answers);
                }
            } else if state.values[field].is_none() {
                state.values[field] = Some((member.index, found));
            } else {
                state.values[field] = Some(state.choose(object, field)?);
                answers.give(Question::TakesSimilarKey(shape.number + 1 + field), false, &fields[field].name);
            }
        }
        for (index, (field, builder)) in fields.iter().zip(builders).enumerate() {
            let (number, Some(builder)) = (shape.number + 1 + index, builder) else { continue };
            match (state.values[index], state.fallbacks.get(index)) {
                (Some((at, found)), _) => {
                    let (value, key) = (object.at(at), object.at(at).key());
                    found.note(number, &key[1..key.len() - 1], answers);
                    let outcome = self.value(value, &field.ty, &mut state.inner[index], builder, is_plain, answers);
                    outcome.map_err(|problem| Box::new(problem.inside(&field.name)))?;
                }
                (None, Some(Found::Constant(column))) => builder.push(column.cell(0)),
                (None, _) if field.ty.optional => {
                    builder.push(Cell::Missing);
                    continue;
                }
                (None, _) => return Err(state.lacks(object, index)),
            }
            self.note_seen(number);
        }
        Ok(())
    }

    #[inline(always)]
    fn value<'t>(
        &self,
        value: Value<'_, 't>,
        ty: &Type,
        state: &mut FieldState<'_, 't>,
        builder: &mut Builder,
        is_plain: bool,
        answers: &mut Answers,
    ) -> Outcome {
        match (&ty.kind, &mut state.object, value.text().as_bytes()[0]) {
            (Kind::Struct(_), Some(object), b'{') => {
                self.object(value, object, builder.push_fields(), is_plain, answers)
            }
            (Kind::List(item), _, b'[') | (Kind::List(item), Some(_), b'{') => {
                self.list(value, (ty, item), state, builder, is_plain, answers)
            }
            _ => self.scalar(value.text(), ty, state, builder, is_plain, answers),
        }
    }

    /// A map is an object.
    fn list<'t>(
        &self,
        value: Value<'_, 't>,
        (ty, item): (&Type, &Type),
        state: &mut FieldState<'_, 't>,
        builder: &mut Builder,
        is_plain: bool,
        answers: &mut Answers,
    ) -> Outcome {
        match &mut state.object {
            _ if value.text().starts_with('[') => builder.push_items(|items| {
                let outcome = value.children().try_for_each(|it| self.value(it, item, state, items, is_plain, answers));
                outcome.map_err(|inner| Box::new(Problem { cause: format!("in a list, {}", inner.cause), ..*inner }))
            }),
            Some(ObjectState { inner, .. }) if item.logical == Logical::Entry => builder.push_items(|entries| {
                value.children().try_for_each(|entry| {
                    let mut parts = entries.push_fields().iter_mut().flatten().enumerate();
                    let outcome = parts.try_for_each(|(at, builder)| match at {
                        0 => self.scalar(entry.key(), item.inner(at), &mut inner[at], builder, is_plain, answers),
                        _ => self.value(entry, item.inner(at), &mut inner[at], builder, is_plain, answers),
                    });
                    outcome.map_err(|problem| Box::new(problem.inside(&string(entry.key()).unwrap_or_default())))
                })
            }),
            _ => self.other_scalar(value.text(), ty, state, builder, answers),
        }
    }

    #[inline(always)]
    fn scalar(
        &self,
        text: &str,
        ty: &Type,
        state: &mut FieldState<'_, '_>,
        builder: &mut Builder,
        is_plain: bool,
        answers: &mut Answers,
    ) -> Outcome {
        let is_pushed = !ty.kind.is_nested()
            && match unquoted(text) {
                Some(inner) => (is_plain || !inner.contains('\\')) && state.of_string.push_text(inner, builder),
                None => state.of_number.push_text(text, builder),
            };
        if is_pushed { Ok(()) } else { self.other_scalar(text, ty, state, builder, answers) }
    }

    fn other_scalar(
        &self,
        text: &str,
        ty: &Type,
        state: &mut FieldState<'_, '_>,
        builder: &mut Builder,
        answers: &mut Answers,
    ) -> Outcome {
        let shown = || quoted(&string(text).unwrap_or(text.into()));
        builder.push(self.cell(text, ty, answers).map_err(|cause| problem(format!("the value {} {cause}", shown())))?);
        if matches!(state.of_string, Shortcut::Whole { .. }) && text.starts_with('"') {
            state.of_string = self.spelling.shortcut(innermost(ty), answers);
        }
        Ok(())
    }

    /// The error completes "the value ..".
    fn cell<'t>(&self, text: &'t str, ty: &Type, answers: &mut Answers) -> Result<Cell<'t>, String> {
        let cell = match (text.as_bytes()[0], &ty.kind) {
            (b'n', _) if ty.optional => return Ok(Cell::Missing),
            _ if ty.is_json() => Cell::Text(text.into()),
            (b'n', _) => return Err("is missing: make the field an `Option`".to_owned()),
            (b'[' | b'{', kind) | (_, kind @ (Kind::List(_) | Kind::Struct(_))) => return Err(format!("is no {kind}")),
            // A JSON number has a point, however the strings are spelt.
            (b'-' | b'0'..=b'9', kind) if kind.is_number() && !text.ends_with('y') => {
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
            // pandas has it for any missing value.
            (b'N', kind) if !matches!(kind, Kind::Float { .. }) => {
                let cause =
                    || format!("is no {kind}; if it stands for a missing value, say so with `.missing(\"NaN\")`");
                return (ty.optional && self.spelling.is_missing(text)).then_some(Cell::Missing).ok_or_else(cause);
            }
            (b'"', _) => {
                return match string(text).ok_or("has an escape that is no character")? {
                    Cow::Borrowed(text) => self.spelling.cell(Cow::Borrowed(text.as_bytes()), true, ty, answers),
                    Cow::Owned(text) => self.spelling.cell(Cow::Owned(text.into_bytes()), true, ty, answers),
                };
            }
            _ => return self.spelling.cell(Cow::Borrowed(text.as_bytes()), true, ty, answers),
        };
        ty.checked(cell)
    }
}
