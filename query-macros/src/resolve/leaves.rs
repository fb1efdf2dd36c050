//! What is inside the structs and lists of a source, which a file can read without the rest of them.

use syn::Member;
use syn::spanned::Spanned;

use super::Resolver;
use crate::plan::{Access, Expr, Form, Slot, Step, StepKind, Value, ValueId};

impl Resolver {
    /// The stored value that this one stands for.
    fn stored(&self, value: ValueId) -> ValueId {
        if let Value::View(Expr { form: Form::Leaf(leaf), .. }) = self.program.values[value] { leaf } else { value }
    }

    /// The slot and the path of a value that is a named field of one of the user's sources, or inside one.
    pub fn path_of(&self, value: ValueId) -> Option<(Slot, Vec<Step>)> {
        let Value::Column { slot, access } = &self.program.values[self.stored(value)] else { return None };
        let path = match access {
            Access::Field(Member::Named(name)) => vec![Step::field(name)],
            Access::Leaf(path) if path.iter().all(|step| step.question.is_none()) => path.clone(),
            _ => return None,
        };
        self.program.source_slots.contains(slot).then_some((*slot, path))
    }

    /// Another value has all the code of this one.
    pub fn mark_checked(&mut self, value: ValueId) {
        [value, self.stored(value)].into_iter().for_each(|value| self.values().mark_checked(value));
    }

    /// `outer` is the value that the path goes on from.
    pub fn leaf(&mut self, outer: ValueId, slot: Slot, path: Vec<Step>, text: String) -> ValueId {
        self.mark_checked(outer);
        let (values, span) = (self.values(), path.last().map_or_else(proc_macro2::Span::call_site, |last| last.span));
        let index =
            |step: &Step| if let StepKind::Item(slot) = step.kind { Some(values.id(slot, "index")) } else { None };
        let indexes = Vec::from_iter(path.iter().filter_map(index));
        let leaf = values.add(Value::Column { slot, access: Access::Leaf(path) }, &text, span);
        if indexes.is_empty() {
            return leaf;
        }
        let name = values.name(leaf);
        let view = Expr::derived(name.code(), &text, &Vec::from_iter([&name].into_iter().chain(&indexes)));
        values.add(Value::View(Expr { form: Form::Leaf(leaf), ..view }), text, span)
    }
}

/// Takes the last name or `?` off an expression.
pub fn split_step(expr: &syn::Expr) -> Option<(&syn::Expr, Result<&syn::Ident, proc_macro2::Span>)> {
    match super::bare(expr) {
        syn::Expr::Field(syn::ExprField { base, member: Member::Named(name), .. }) => Some((base, Ok(name))),
        syn::Expr::Try(question) => Some((&question.expr, Err(question.question_token.span()))),
        _ => None,
    }
}
