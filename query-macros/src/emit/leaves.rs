//! A field inside a source's struct. A file gives its cell, and any other source the struct.

use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;

use super::{Emitter, Symbol};
use crate::plan::{Step, ValueId};
use crate::tokens::code::seen;

/// The leaf as a place, from a reference to the outermost struct. `unknown` leaves where a `?` meets `None`.
fn place(outer: &TokenStream, path: &[Step], unknown: &TokenStream) -> TokenStream {
    path.windows(2).enumerate().fold(outer.clone(), |place, (depth, steps)| {
        let (name, span) = (&steps[1].name, steps[0].question.unwrap_or_else(Span::call_site));
        let option = if depth == 0 { place.clone() } else { code_at!(span=> &#place) };
        let known = code_at!(span=> __pw::moved(#option).known().0);
        let inner = code!((match #known { __pw::Some(__known) => __known, __pw::None => #unknown }));
        let base = if steps[0].question.is_some() { inner } else { place };
        code_at!(name.span()=> #base.#name)
    })
}

impl Emitter<'_> {
    pub(super) fn leaf_field(&mut self, id: ValueId, rows: &Ident, path: &[Step]) -> TokenStream {
        let ([first, inner @ ..], [above @ .., last]) = (path, path) else { unreachable!("a path has two names") };
        let (name, span, witness) = (&first.name, self.program.values.span(id), code!(__pw::Target::UNKNOWN.witness()));
        let outer = self.declare("field", &code_at!(name.span()=> #rows.field(|__row| &__row.#name)));
        let ty = self.once(Symbol::LeafType(id), |emitter| emitter.declare("leaf", &code!(__pw::LeafType::UNKNOWN)));
        let leaf = place(&code_at!(span=> __reader.get(0)), path, &code!(__pw::always_known()));
        self.code.extend(code_at!(span=> if false {
            let __reader = #outer.read(#witness, #witness);
            #ty.is(&#leaf);
        }));
        let presence = if above.iter().any(|step| step.question.is_some()) { code!(Optional) } else { code!(Required) };
        let (names, ends_known) = (inner.iter().map(|step| step.name.unraw().to_string()), last.question.is_some());
        code_at!(span=> __pw::moved((#outer, #ty, __pw::#presence)).narrow(&[#(#names),*], #ends_known))
    }

    pub(super) fn leaf_view(&self, id: ValueId, path: &[Step]) -> TokenStream {
        let (reader, ty, span) = (id.reader(), &self.declared[&Symbol::LeafType(id)], self.program.values.span(id));
        let has_question = path.iter().any(|step| step.question.is_some());
        let unknown = if has_question { code!(break '__leaf __pw::None) } else { code!(__pw::always_known()) };
        let leaf = place(&code_at!(span=> #reader.get(__i)), path, &unknown);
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
