//! Fields inside the structs of a source, which a file can read without the rest of the struct.

use syn::Member;
use syn::spanned::Spanned;

use super::Resolver;
use crate::plan::{Access, Slot, Step, Value, ValueId};

impl Resolver {
    /// The slot and the path of a value that is a named field of one of the user's sources, or inside one.
    pub fn path_of(&self, value: ValueId) -> Option<(Slot, Vec<Step>)> {
        let Value::Column { slot, access } = &self.program.values[value] else { return None };
        let path = match access {
            Access::Field(Member::Named(name)) => vec![Step { name: name.clone(), question: None }],
            Access::Leaf(path) if path.iter().all(|step| step.question.is_none()) => path.clone(),
            _ => return None,
        };
        self.program.source_slots.contains(slot).then_some((*slot, path))
    }

    /// `outer` is the value that the path goes on from.
    pub fn leaf(&mut self, outer: ValueId, slot: Slot, path: Vec<Step>, text: String) -> ValueId {
        let span = path.last().map_or_else(proc_macro2::Span::call_site, |last| last.name.span());
        self.values().mark_checked(outer);
        self.values().add(Value::Column { slot, access: Access::Leaf(path) }, text, span)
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
