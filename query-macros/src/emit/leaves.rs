//! What is inside a source's structs and lists. A file gives its cell, and any other source the outermost field.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;

use super::{Emitter, Symbol};
use crate::plan::{Slot, Step, StepKind, ValueId};
use crate::tokens::code::{at, seen};

/// The leaf as a place, from a reference to the outermost field. `unknown` leaves where a `?` meets `None`.
fn place(outer: &TokenStream, path: &[Step], index: fn(Slot) -> TokenStream, unknown: &TokenStream) -> TokenStream {
    path.windows(2).enumerate().fold(outer.clone(), |mut place, (depth, steps)| {
        if let Some(span) = steps[0].question {
            let option = if depth == 0 { place } else { code_at!(span=> &#place) };
            let known = code_at!(span=> __pw::moved(#option).known().0);
            place = code!((match #known { __pw::Some(__known) => __known, __pw::None => #unknown }));
        }
        match steps[1] {
            Step { kind: StepKind::Field(ref name), span, .. } => code_at!(span=> #place.#name),
            Step { kind: StepKind::Item(slot), span, .. } => {
                let index = index(slot);
                code_at!(span=> (*__pw::rules::List::item(&#place, #index)))
            }
            Step { kind: StepKind::Count, span, .. } => code_at!(span=> __pw::rules::List::count(&#place)),
        }
    })
}

impl Emitter<'_> {
    pub(super) fn leaf_field(&mut self, id: ValueId, rows: &Ident, path: &[Step]) -> TokenStream {
        let ([Step { kind: StepKind::Field(name), .. }, inner @ ..], [above @ .., last]) = (path, path) else {
            unreachable!("a path starts with a field")
        };
        let (span, witness) = (self.program.values.span(id), code!(__pw::Target::UNKNOWN.witness()));
        let outer = self.declare("field", &code_at!(name.span()=> #rows.field(|__row| &__row.#name)));
        let ty = self.once(Symbol::LeafType(id), |emitter| emitter.declare("leaf", &code!(__pw::LeafType::UNKNOWN)));
        let leaf = place(&code_at!(span=> __reader.get(0)), path, |_| code!(0), &code!(__pw::always_known()));
        self.code.extend(code_at!(span=> if false {
            let __reader = #outer.read(#witness, #witness);
            #ty.is(&#leaf);
        }));
        let presence = if above.iter().any(|step| step.question.is_some()) { code!(Optional) } else { code!(Required) };
        let step = |step: &Step| match &step.kind {
            StepKind::Field(name) => {
                let name = name.unraw().to_string();
                code!(Field(#name))
            }
            StepKind::Item(slot) => code!(Item(#slot)),
            StepKind::Count => code!(Count),
        };
        let (steps, ends_known) = (inner.iter().map(step), last.question.is_some());
        code_at!(span=> __pw::moved((#outer, #ty, __pw::#presence)).narrow(&[#(__pw::LeafStep::#steps),*], #ends_known))
    }

    pub(super) fn leaf_view(&self, id: ValueId, path: &[Step]) -> TokenStream {
        let (ty, span) = (&self.declared[&Symbol::LeafType(id)], self.program.values.span(id));
        // rustc reports an error once only if each place that has it has the same span.
        let mut reader = id.reader();
        reader.set_span(at(span));
        let has_question = path.iter().any(|step| step.question.is_some());
        let unknown = if has_question { code!(break '__leaf __pw::None) } else { code!(__pw::always_known()) };
        let leaf = place(&code_at!(span=> #reader.get(__i)), path, |slot| code!(__chunk.ids(#slot)[__i]), &unknown);
        let (followed, given) = (seen(span, &code_at!(span=> &#leaf)), seen(span, &code_at!(span=> __cell)));
        let view = code_at!(span=> match __pw::probe((&#reader, #ty)).leaf(__i) {
            __pw::Leaf::InStruct => #followed,
            __pw::Leaf::Cell(__cell) => #given,
            __pw::Leaf::Unknown => #unknown,
        });
        match path.last().and_then(|last| last.question) {
            Some(question) => {
                let known = code_at!(question=> __pw::moved(#view).known().0);
                code!(('__leaf: { #known }))
            }
            None if has_question => code!(('__leaf: { __pw::Some(#view) })),
            None => code!((#view)),
        }
    }
}
