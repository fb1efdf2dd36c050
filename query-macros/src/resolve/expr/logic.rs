//! `?`, and the operators at which it stops.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Result};

use super::{Lowered, Lowering, Position};
use crate::plan::{Expr, Form, Risk, Value};
use crate::tokens::code::seen;
use crate::tokens::marks::has_subquery;

impl Lowering<'_> {
    /// Unwraps an `Option`, or makes the enclosing expression unknown.
    pub(super) fn known(&mut self, option: &TokenStream) -> TokenStream {
        self.facts.has_question = true;
        let label = self.label();
        code!((match #option { __pw::Some(__known) => __known, __pw::None => break #label __pw::None }))
    }

    /// Whether this is a name for an expression with a `?`. Naming a condition does not change its meaning.
    pub(super) fn may_be_unknown(&self, form: &Form) -> bool {
        let Form::Value(value) = form else { return false };
        matches!(&self.resolver.program.values[*value], Value::Computed(named) if named.label.is_some())
    }

    pub(super) fn question(&mut self, question: &syn::ExprTry) -> Result<Lowered> {
        let (mut operand, form) = match self.sum_or_none(question)? {
            Some(sum) => sum,
            None => self.lower(&question.expr, Position::Value)?,
        };
        let span = question.question_token.span();
        if super::names::is_variable(&question.expr) && !self.varies(quote::ToTokens::to_token_stream(&question.expr)) {
            operand = seen(span, &code_at!(span=> &#operand));
        }
        let form = match form {
            Form::Value(value) => (self.facts.required.insert(value), Form::Known(value)).1,
            scalar @ Form::Scalar(_) => scalar,
            _ => Form::Other,
        };
        Ok((self.known(&code_at!(span=> __pw::moved(#operand).known().0)), form))
    }

    /// Lowers what is reached only if `condition` is not `unless`.
    fn reached<T>(&mut self, condition: &Expr, unless: Option<bool>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (lifted, holds) = (condition.lifted(), condition.holds());
        let guard = match unless {
            Some(value) => code!(#lifted != __pw::Some(#value)),
            None => holds,
        };
        let text = if unless == Some(true) { format!("!({})", condition.text) } else { condition.text.clone() };
        let outer = (self.guards.len(), self.lost_guard);
        // A guard is tested in a kernel of its own, where the expression's variables do not exist, and an `each`
        // would give another value.
        if self.locals.is_empty() && !self.in_closure && condition.risk != Risk::Each {
            self.guards.push(Expr::derived(guard, text, &[condition]));
        } else {
            self.lost_guard = self.lost_guard.max(Some(condition.risk));
        }
        let lowered = lower(self);
        self.guards.truncate(outer.0);
        self.lost_guard = outer.1;
        lowered
    }

    pub(super) fn connective(&mut self, binary: &syn::ExprBinary) -> Result<Lowered> {
        let (op, is_or) = (&binary.op, matches!(binary.op, BinOp::Or(_)));
        let left = self.expression(&binary.left)?;
        let right = self.reached(&left, Some(is_or), |lowering| lowering.expression(&binary.right))?;
        let code = if [&left, &right].iter().all(|side| side.label.is_none() && !self.may_be_unknown(&side.form)) {
            let (left, right) = (left.code(), right.code());
            quote!(#left #op #right)
        } else {
            let (left, right, combine) = (left.lifted(), right.lifted(), if is_or { code!(or) } else { code!(and) });
            self.known(&code!((match #left {
                __pw::Some(#is_or) => __pw::Some(#is_or),
                __left => __pw::#combine(__left, #right),
            })))
        };
        let sides = Rc::new([left, right]);
        Ok((code, if is_or { Form::Or(sides) } else { Form::And(sides) }))
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> Result<TokenStream> {
        let (if_token, locals, guards) = (&branch.if_token, self.locals.len(), self.guards.len());
        let otherwise = |lowering: &mut Self| {
            let Some((else_token, otherwise)) = &branch.else_branch else { return Ok(TokenStream::new()) };
            lowering.code(otherwise, Position::Value).map(|otherwise| quote!(#else_token #otherwise))
        };
        let (condition, then, otherwise) = if has_let(&branch.cond) {
            let has_subquery = has_subquery(quote!(#branch));
            let guard = has_subquery.then(|| self.expression(&as_boolean(&branch.cond))).transpose()?;
            self.guards.extend(guard.iter().filter(|guard| locals == 0 && guard.risk != Risk::Each).cloned());
            let (condition, then) = (self.code(&branch.cond, Position::Value)?, self.block(&branch.then_branch)?);
            self.locals.truncate(locals);
            self.guards.truncate(guards);
            match guard {
                Some(guard) => (condition, then, self.reached(&guard, Some(true), otherwise)?),
                None => (condition, then, otherwise(self)?),
            }
        } else {
            let condition = self.expression(&branch.cond)?;
            let then = self.reached(&condition, None, |lowering| lowering.block(&branch.then_branch))?;
            (condition.holds(), then, self.reached(&condition, Some(true), otherwise)?)
        };
        Ok(quote!(#if_token #condition #then #otherwise))
    }

    /// A `match` whose arms guard the subqueries in them.
    pub(super) fn guarding_match(&mut self, choice: &syn::ExprMatch) -> Result<TokenStream> {
        let (match_token, scrutinee, mut arms) = (&choice.match_token, &choice.expr, Vec::new());
        for (number, arm) in choice.arms.iter().enumerate() {
            let (patterns, taken) =
                (choice.arms.iter().map(|arm| &arm.pat), (0..choice.arms.len()).map(|other| other == number));
            let is_taken = self.expression(&lenient(&quote!(match #scrutinee { #(#patterns => #taken),* })))?;
            arms.push(self.reached(&is_taken, None, |lowering| lowering.arm(arm))?);
        }
        let scrutinee = self.code(scrutinee, Position::Value)?;
        Ok(quote!(#match_token #scrutinee { #(#arms)* }))
    }
}

pub fn has_let(condition: &syn::Expr) -> bool {
    match condition {
        syn::Expr::Let(_) => true,
        syn::Expr::Binary(both) => has_let(&both.left) || has_let(&both.right),
        _ => false,
    }
}

/// A copy of some patterns, which uses none of their variables.
fn lenient(test: &TokenStream) -> syn::Expr {
    syn::parse_quote_spanned!(proc_macro2::Span::mixed_site()=> {
        #[allow(unused_variables)]
        let __taken = #test;
        __taken
    })
}

fn as_boolean(condition: &syn::Expr) -> syn::Expr {
    lenient(&code!(if #condition { true } else { false }))
}
