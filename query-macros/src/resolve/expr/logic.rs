//! `?`, and the operators at which it stops.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Result};

use super::{Lowered, Lowering, Position};
use crate::plan::{Expr, Form};

impl Lowering<'_> {
    /// Unwraps an `Option`, or makes the enclosing expression unknown.
    fn known(&mut self, option: &TokenStream) -> TokenStream {
        self.facts.has_question = true;
        let label = self.label();
        code!((match #option { __pw::Some(__known) => __known, __pw::None => break #label __pw::None }))
    }

    pub(super) fn question(&mut self, question: &syn::ExprTry) -> Result<Lowered> {
        let (mut operand, form) = self.lower(&question.expr, Position::Value)?;
        let span = question.question_token.span();
        if super::names::is_variable(&question.expr) && !self.varies(quote::ToTokens::to_token_stream(&question.expr)) {
            operand = code_at!(span=> __pw::probe(&#operand).see());
        }
        let form = if let Form::Value(value) = form { Form::Known(value) } else { Form::Other };
        Ok((self.known(&code_at!(span=> __pw::known(#operand))), form))
    }

    /// Lowers what is reached only if `condition` is not `unless`.
    fn reached<T>(&mut self, condition: &Expr, unless: Option<bool>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (lifted, holds) = (condition.lifted(), condition.holds());
        let guard = match unless {
            Some(value) => code!(#lifted != __pw::Some(#value)),
            None => holds,
        };
        let text = if unless == Some(true) { format!("!({})", condition.text) } else { condition.text.clone() };
        let outer = self.guards.len();
        // A guard is tested in a kernel of its own, where the expression's variables do not exist.
        if self.locals.is_empty() && !self.in_closure {
            self.guards.push(Expr::derived(guard, text, &[condition]));
        }
        let lowered = lower(self);
        self.guards.truncate(outer);
        lowered
    }

    pub(super) fn connective(&mut self, binary: &syn::ExprBinary) -> Result<Lowered> {
        let (op, is_or) = (&binary.op, matches!(binary.op, BinOp::Or(_)));
        let left = self.expression(&binary.left)?;
        let right = self.reached(&left, Some(is_or), |lowering| lowering.expression(&binary.right))?;
        let code = if left.label.is_none() && right.label.is_none() {
            let (left, right) = (left.code(), right.code());
            quote!(#left #op #right)
        } else {
            let (left, right, combine) = (left.lifted(), right.lifted(), if is_or { code!(or) } else { code!(and) });
            self.known(&code!((match #left { __pw::Some(#is_or) => __pw::Some(#is_or), __left => __pw::#combine(__left, #right) })))
        };
        let sides = Rc::new([left, right]);
        Ok((code, if is_or { Form::Or(sides) } else { Form::And(sides) }))
    }

    pub(super) fn branch(&mut self, branch: &syn::ExprIf) -> Result<TokenStream> {
        let (if_token, locals) = (&branch.if_token, self.locals.len());
        let otherwise = |lowering: &mut Self| {
            let Some((else_token, otherwise)) = &branch.else_branch else { return Ok(TokenStream::new()) };
            lowering.code(otherwise, Position::Value).map(|otherwise| quote!(#else_token #otherwise))
        };
        let (condition, then, otherwise) = if has_let(&branch.cond) {
            let (condition, then) = (self.code(&branch.cond, Position::Value)?, self.block(&branch.then_branch)?);
            self.locals.truncate(locals);
            (condition, then, otherwise(self)?)
        } else {
            let condition = self.expression(&branch.cond)?;
            let then = self.reached(&condition, None, |lowering| lowering.block(&branch.then_branch))?;
            (condition.holds(), then, self.reached(&condition, Some(true), otherwise)?)
        };
        Ok(quote!(#if_token #condition #then #otherwise))
    }
}

pub fn has_let(condition: &syn::Expr) -> bool {
    match condition {
        syn::Expr::Let(_) => true,
        syn::Expr::Binary(both) => has_let(&both.left) || has_let(&both.right),
        _ => false,
    }
}
