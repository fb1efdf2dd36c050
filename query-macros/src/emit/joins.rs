//! Keys, and the two sides of a join.

use proc_macro2::{Ident, TokenStream};

use super::kernel::Body;
use super::{Emitter, Symbol, slot_list};
use crate::pipelines::{Breaker, BreakerId};
use crate::plan::{Access, Equality, Expr, Form, Join, JoinKind, JoinRange, Risk, Slot, Slots, Value, ValueId};
use crate::tokens::code::{option, propagate, seen};

/// One that is never read back, so that all kinds of text can be `str`.
pub(super) fn key(value: &Expr, equality: Equality) -> TokenStream {
    let peeled = value.peeled();
    if equality == Equality::Rust {
        code_at!(value.span=> #peeled.unboxed().comparable().key())
    } else {
        code_at!(value.span=> #peeled.unboxed().key())
    }
}

/// The key of a value that is looked up in this encoder.
pub(super) fn joined_key(value: &Expr, equality: Equality, encoder: &Ident) -> TokenStream {
    let key = key(value, equality);
    code_at!(value.span=> __pw::probe((#key, &#encoder)).joined())
}

/// The value as an `Option` that is `None` only if the value is unknown.
fn if_known(value: &Expr) -> TokenStream {
    let code = value.code();
    if value.label.is_some() { code } else { code!(__pw::Some(#code)) }
}

/// The first range of each expression of the build side, which is sorted so that its matches come last.
fn dimensions(join: &Join) -> Vec<&JoinRange> {
    let is_first = |range: &&JoinRange| {
        join.ranges
            .iter()
            .find(|other| other.build.is_same(&range.build))
            .is_some_and(|first| std::ptr::eq(first, *range))
    };
    join.ranges.iter().filter(is_first).collect()
}

impl Emitter<'_> {
    pub(super) fn key_part(&mut self, value: &Expr, body: Body, keeps_missing: &TokenStream) -> TokenStream {
        let kernel = self.kernel(&code!(key_kernel), [value], body);
        // A column of integers is its own key already.
        let is_column = value.operand().is_some_and(|value| self.program.values[value].slot().is_some());
        let codes = self.codes(value, Risk::None, !is_column);
        let advisory = (value.is_implied && value.risk != Risk::None).then(|| code!(.advisory()));
        code!(__pw::KeyPart::new(&#kernel, #codes, #keeps_missing) #advisory)
    }

    /// The parts of a breaker's key. Without an `Equality`, it groups, and `None` is a key too.
    pub(super) fn key_parts<'e>(
        &mut self,
        breaker: BreakerId,
        parts: impl Iterator<Item = (&'e Expr, Option<Equality>)>,
    ) -> Ident {
        let mut names = Vec::new();
        for (part, (value, equality)) in parts.enumerate() {
            let encoder = self.once(Symbol::KeyEncoder(breaker, part), |emitter| {
                emitter.declare("encoder", &code!(__pw::KeyEncoder::new()))
            });
            let (is_grouping, peeled) = (matches!(self.graph.breakers[breaker], Breaker::Group(_)), value.peeled());
            let key = if is_grouping {
                code_at!(value.span=> #peeled.key())
            } else {
                key(value, equality.unwrap_or(Equality::Key))
            };
            let published = propagate(&code!(__out.publish()));
            let body = Body {
                before: code!(let mut __out = #encoder.writer(__out, __len);),
                per_row: code_at!(value.span=> __out.insert(__i, #key);),
                after: code!(#published;),
                ..Body::default()
            };
            let keeps_missing = equality
                .map(|equality| equality == Equality::SameAs)
                .map_or(code!(#encoder.is_optional()), |keeps| code!(#keeps));
            let mut part = self.key_part(value, body, &keeps_missing);
            let column = value
                .value()
                .filter(|&value| !matches!(self.program.values[value], Value::Column { access: Access::Leaf(_), .. }))
                .filter(|&value| matches!(self.program.values[value], Value::Column { .. } | Value::Key { .. }));
            if let Some(column) = column.filter(|_| is_grouping) {
                let field = self.field(column);
                part.extend(code!(.of_column(&#encoder, __pw::probe(&#field).key_export())));
            }
            if let Some((slot, scan)) = self.joined_table(value).filter(|_| equality.is_none()) {
                part.extend(code!(.of_row(#slot, #scan.scan())));
            }
            names.push(self.declare("part", &part));
        }
        self.declare("key", &code!([#(&#names),*]))
    }

    /// The slot and the scan of the one table that a value depends on, if joins may repeat its rows.
    fn joined_table(&self, value: &Expr) -> Option<(Slot, &Ident)> {
        let values = &self.program.values;
        let read = Vec::from_iter(values.closure(value.values.iter().copied()).into_iter().map(|id| &values[id]));
        let is_pinned = |read: &&Value| matches!(read, Value::Computed(expr) | Value::View(expr) if expr.is_pinned());
        let slots =
            Slots::from_iter(read.iter().filter(|read| !matches!(read, Value::Memo(_))).flat_map(|read| read.slot()));
        let tables = self.declared.keys().filter(|symbol| matches!(symbol, Symbol::Scan(_))).count();
        let slot = *slots.first().filter(|_| slots.len() == 1 && tables > 1)?;
        (!value.is_pinned() && !read.iter().any(is_pinned)).then_some((slot, self.declared.get(&Symbol::Scan(slot))?))
    }

    /// Looks a value up among one part of a breaker's key.
    pub(super) fn lookup(&mut self, breaker: BreakerId, part: usize, value: &Expr, equality: Equality) -> Ident {
        self.once(Symbol::Lookup(breaker, part, value.identity()), |emitter| {
            let encoder = emitter.declared[&Symbol::KeyEncoder(breaker, part)].clone();
            let (key, keeps_missing) = (joined_key(value, equality, &encoder), equality == Equality::SameAs);
            let body = Body {
                before: code!(let mut __out = #encoder.writer(__out, __len);),
                ..Body::per_row(code_at!(value.span=> __out.find(__i, #key);))
            };
            let (part, index) =
                (emitter.key_part(value, body, &code!(#keeps_missing)), emitter.key_index(value, &encoder));
            emitter.declare("part", &code!(#part #index))
        })
    }

    pub(super) fn build(&mut self, breaker: BreakerId, join: &Join, slots: &Slots) -> TokenStream {
        let keys = join.keys.iter().chain(&join.hints);
        let key = self.key_parts(breaker, keys.map(|key| (&key.build, Some(key.equality))));
        let hints = Some(join.hints.len()).filter(|&count| count > 0);
        let mut encoders = Vec::from_iter(hints.map(|count| code!(.hinted(#count))));
        for (dimension, range) in dimensions(join).into_iter().enumerate() {
            let (value, descending) = (if_known(&range.build), !range.build_is_greater);
            let encoder = self.once(Symbol::RankEncoder(breaker, dimension), |emitter| {
                emitter.declare("encoder", &code!(__pw::RankEncoder::new(#descending)))
            });
            let body = Body {
                before: code!(let mut __out = #encoder.writer(__out, __len);),
                per_row: code_at!(range.build.span=> __out.insert(__i, match #value {
                    __pw::Some(__value) => __pw::Some(__pw::moved(__value).own()),
                    __pw::None => __pw::None,
                });),
                after: propagate(&code!(__out.publish())).into_iter().chain(code!(;)).collect(),
                ..Body::default()
            };
            let part = self.range_part(join, range, &range.build, body);
            encoders.push(code!(.sorted_by(&#part, &#encoder)));
        }
        if let Some(first) = join.ranges.first().filter(|_| join.asof) {
            let takes_last = !first.build_is_greater && !join.is_stable;
            encoders.push(code!(.nearest(#takes_last)));
        }
        if let Some(value) = self.differing(join, slots) {
            let (value, name) = (self.program.values.name(value), value.name());
            let body = Body {
                before: code!(let mut __last = __pw::None;),
                ..Body::per_row(code!(__out[__i] = __pw::probe((__last.replace(#name), #name)).repeats();))
            };
            let kernel = self.kernel(&code!(predicate_kernel), [&value], body);
            encoders.push(code!(.skipping(&#kernel)));
        }
        let (slots, keeps_unmatched) = (slot_list(slots), join.unmatched.is_some());
        code!(__pw::Join::new(&#key, #slots, #keeps_unmatched) #(#encoders)*)
    }

    /// The column of the build side, if the join only asks whether some row has another value in it than the probe.
    fn differing(&self, join: &Join, slots: &Slots) -> Option<ValueId> {
        let ([Expr { form: Form::Unequal(sides), risk: Risk::None, .. }], values) =
            (&join.conditions[..], &self.program.values)
        else {
            return None;
        };
        let own = sides.iter().position(|side| !values.slots([side]).is_disjoint(slots))?;
        let value = sides[own]
            .operand()
            .filter(|&value| matches!(values[value], Value::Column { access: Access::Field(_), .. }));
        value.filter(|_| !join.kind.adds_rows() && values.slots([&sides[1 - own]]).is_disjoint(slots))
    }

    /// A range that fails is ignored, and its condition then fails in its written place, if at all.
    fn range_part(&mut self, join: &Join, range: &JoinRange, value: &Expr, body: Body) -> Ident {
        let kernel = self.kernel(&code!(key_kernel), [value], body);
        let advisory = (value.risk != Risk::None && !(join.asof && std::ptr::eq(range, &join.ranges[0])))
            .then(|| code!(.advisory()));
        self.declare("part", &code!(__pw::KeyPart::new(&#kernel, __pw::None, false) #advisory))
    }

    pub(super) fn probe(&mut self, join: &Join, breaker: BreakerId, carried: &Slots) -> TokenStream {
        let parts: Vec<_> = join
            .keys
            .iter()
            .chain(&join.hints)
            .enumerate()
            .map(|(part, key)| self.lookup(breaker, part, &key.probe, key.equality))
            .collect();
        let (build, carried) = (self.breaker(breaker), slot_list(carried));
        if join.is_inner() && !join.has_search() && !join.defers_failure {
            return code!(__pw::Probe { join: &#build, key: &[#(&#parts),*], carried: #carried });
        }
        let ranges: Vec<_> = join.ranges.iter().map(|range| self.inequality(join, breaker, range)).collect();
        let conditions: Vec<_> =
            join.conditions.iter().map(|condition| self.predicate(condition, Risk::None)).collect();
        let finals = (0..conditions.len()).map(|position| join.finals.contains(&position));
        let kind = match join.kind {
            JoinKind::Inner => code!(Inner),
            JoinKind::Left(marker) => code!(Left(#marker)),
            JoinKind::Semi => code!(Semi),
            JoinKind::Anti => code!(Anti),
            JoinKind::Mark(marker) => code!(Mark(#marker)),
            JoinKind::Single(marker) => code!(Single(#marker)),
            JoinKind::OrEmpty => code!(OrEmpty),
        };
        let (scratch, nearest) = (join.id, join.asof);
        let probed = option(join.unmatched);
        code!(__pw::Matcher {
            probe: __pw::Probe { join: &#build, key: &[#(&#parts),*], carried: #carried },
            kind: __pw::JoinKind::#kind,
            ranges: &[#(#ranges),*],
            conditions: &[#((&#conditions, #finals)),*],
            nearest: #nearest,
            probed: #probed,
            scratch: #scratch,
        })
    }

    /// The user's own comparison searches the sorted values, so any types that compare will do.
    fn inequality(&mut self, join: &Join, breaker: BreakerId, range: &JoinRange) -> TokenStream {
        let dimensions = dimensions(join);
        let dimension = dimensions.iter().take_while(|first| !first.build.is_same(&range.build)).count();
        let suffix = range.build_is_greater == dimensions[dimension].build_is_greater;
        let (encoder, value) = (&self.declared[&Symbol::RankEncoder(breaker, dimension)], if_known(&range.probe));
        let (less, greater) = (seen(range.probe.span, &code!(&__value)), seen(range.build.span, &code!(__built)));
        let (less, greater) = if range.build_is_greater { (less, greater) } else { (greater, less) };
        let greater = code_at!(range.probe.span=> *__pw::probe((&#less, &#greater)).aligned());
        let op = if range.inclusive { code!(<=) } else { code!(<) };
        let body = Body {
            before: code!(let mut __out = #encoder.writer(__out, __len);),
            ..Body::per_row(code_at!(range.probe.span=> match #value {
                __pw::Some(__value) => __out.search(__i, |__built| (#less #op #greater) != #suffix),
                __pw::None => __out.insert(__i, __pw::None),
            }))
        };
        let part = self.range_part(join, range, &range.probe, body);
        code!(__pw::Inequality { dimension: #dimension, bound: &#part, suffix: #suffix })
    }
}
