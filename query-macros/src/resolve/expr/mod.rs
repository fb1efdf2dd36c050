//! Turns an expression of the user's into the Rust that a kernel runs.
//!
//! Columns become the kernel's variables, arithmetic is checked, `?` leaves a labelled block, and
//! calls that name no column move out of the loop. The rest is copied, with its spans.

mod calls;
mod checked;
mod children;
mod constants;
mod literals;
mod logic;
mod macros;
mod names;
mod operators;
mod ranges;
mod sharing;

use std::collections::BTreeSet;
use std::mem::{replace, take};

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::{BinOp, Lifetime, Result};

pub use self::logic::has_let;
pub use self::names::is_capitalized;
use super::Resolver;
use crate::plan::{Expr, Form, Risk, ValueId};
use crate::tokens::code::{last_span, propagate, seen};
use crate::tokens::each::each_operand;
use crate::tokens::marks::has_subquery;
use crate::tokens::shape::Shape;
use crate::tokens::text::text;

pub struct Lowering<'r> {
    resolver: &'r mut Resolver,
    /// The variables that the expression itself has bound.
    locals: Vec<Ident>,
    /// The conditions under which the part in hand is reached.
    guards: Vec<Expr>,
    /// The greatest risk of those conditions that cannot be among the guards.
    lost_guard: Option<Risk>,
    /// The number of `?` boundaries around the part in hand.
    depth: usize,
    in_closure: bool,
    in_constant: bool,
    in_on: bool,
    /// Inside `each` or `unsafe`, where nothing is hoisted.
    is_pinned: bool,
    /// Whether a function that the planner knows nothing about is called for each row.
    pub calls_per_row: bool,
    /// The hoisted calls that may have been meant to run for each row.
    doubtful: Vec<Span>,
    facts: Facts,
}

/// What has been seen of the part in hand.
#[derive(Default)]
struct Facts {
    values: BTreeSet<ValueId>,
    required: BTreeSet<ValueId>,
    risk: Risk,
    has_question: bool,
}

/// How an expression's parent uses it.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Value,
    /// By reference, as the operand of a comparison or the receiver of most methods.
    Borrowed,
    /// As the place itself: under `&`, or before a field.
    Place,
    /// As the receiver of a method that may advance it, so that it cannot be shared.
    Iterator,
}

type Lowered = (TokenStream, Form);

impl<'r> Lowering<'r> {
    pub fn new(resolver: &'r mut Resolver) -> Self {
        let (locals, guards, depth, doubtful, facts) = Default::default();
        let (in_closure, in_constant, in_on, is_pinned, calls_per_row) = Default::default();
        Self {
            resolver,
            locals,
            guards,
            lost_guard: None,
            depth,
            in_closure,
            in_constant,
            in_on,
            is_pinned,
            calls_per_row,
            doubtful,
            facts,
        }
    }

    pub fn in_on(self, in_on: bool) -> Self {
        Self { in_on, ..self }
    }

    pub fn guarded(self, guard: Option<&Expr>) -> Self {
        Self { guards: guard.into_iter().cloned().collect(), ..self }
    }

    pub fn under(mut self, pattern: &syn::Pat) -> Self {
        self.bind(pattern);
        self
    }

    /// An expression at which `?` stops.
    pub fn expression(&mut self, expr: &syn::Expr) -> Result<Expr> {
        if let syn::Expr::Assign(assignment) = super::bare(expr) {
            refuse!(assignment.eq_token, "expressions are Rust: to compare, write `==`");
        }
        self.depth += 1;
        let around = (self.facts.has_question, self.facts.required.clone());
        let part = self.whole(expr, |lowering| lowering.part(super::bare(expr), Position::Value));
        (self.depth, (self.facts.has_question, self.facts.required)) = (self.depth - 1, around);
        part
    }

    /// An expression that becomes a column. A variable is then seen as a field is, and not moved.
    pub fn item(&mut self, expr: &syn::Expr) -> Result<Expr> {
        let mut item = self.expression(expr)?;
        if item.values.is_empty() && names::is_variable(expr) {
            let code = item.code();
            item.body = seen(item.span, &code_at!(item.span=> &#code));
        }
        Ok(item)
    }

    /// A part of an expression, with facts of its own. Its body can stand in that of its parent.
    fn part(&mut self, expr: &syn::Expr, position: Position) -> Result<Expr> {
        let around = take(&mut self.facts);
        let (body, form) = self.lower(expr, position)?;
        let Facts { values, required, risk, has_question } = replace(&mut self.facts, around);
        self.facts.has_question |= has_question;
        self.facts.required.extend(&required);
        let (label, text, span) = (has_question.then(|| self.label()), text(expr), last_span(expr));
        let part = Expr {
            body,
            label,
            text,
            written: Some(Shape::of(expr).into()),
            span,
            values,
            required,
            risk,
            form,
            is_implied: false,
        };
        self.note(&part);
        Ok(part)
    }

    fn code(&mut self, expr: &syn::Expr, position: Position) -> Result<TokenStream> {
        Ok(self.lower(expr, position)?.0)
    }

    fn note(&mut self, part: &Expr) {
        self.facts.values.extend(&part.values);
        self.facts.risk = self.facts.risk.max(part.risk);
    }

    fn embed(&mut self, part: Expr) -> Lowered {
        self.note(&part);
        (part.code(), part.value().map_or(Form::Other, Form::Value))
    }

    /// Notes that this node can fail.
    fn may_fail(&mut self, node: &impl ToTokens) {
        let tokens = node.to_token_stream();
        let risk = if self.varies(tokens.clone()) { Risk::Row } else { Risk::Constant };
        self.facts.risk = self.facts.risk.max(if names::has_unsafe(tokens) { Risk::Unsafe } else { risk });
    }

    /// Notes that this node calls something that may do anything.
    fn calls_out(&mut self, node: &impl ToTokens) {
        self.may_fail(node);
        self.calls_per_row |= !self.in_constant;
    }

    fn pinned<T>(&mut self, risk: Risk, lower: impl FnOnce(&mut Self) -> T) -> T {
        let around = replace(&mut self.is_pinned, true);
        let lowered = lower(self);
        (self.is_pinned, self.facts.risk) = (around, self.facts.risk.max(risk));
        lowered
    }

    fn label(&self) -> Lifetime {
        Lifetime::new(&format!("'__unknown{}", self.depth), Span::mixed_site())
    }

    /// Unwraps a `Result` of the runtime's, or stops the query.
    fn unwrap(&self, result: &TokenStream) -> TokenStream {
        if self.in_closure { code!(__pw::raise(#result)) } else { propagate(result) }
    }

    fn lower(&mut self, expr: &syn::Expr, position: Position) -> Result<Lowered> {
        let around = (!runs_all_parts(expr)).then(|| self.facts.required.clone());
        let lowered = self.lower_node(expr, position);
        self.facts.required = around.unwrap_or_else(|| take(&mut self.facts.required));
        lowered
    }

    fn lower_node(&mut self, expr: &syn::Expr, position: Position) -> Result<Lowered> {
        if let Some(row) = self.place(expr)? {
            let value = self.resolver.named(&row, last_span(expr));
            return Ok(self.embed(value));
        }
        if let Some(leaf) = self.leaf(expr, position)? {
            return Ok(leaf);
        }
        if self.is_worth_hoisting(expr, position) {
            return Ok((self.hoist(expr, position)?, Form::Other));
        }
        let code = match expr {
            syn::Expr::Paren(syn::ExprParen { expr: inner, .. })
            | syn::Expr::Group(syn::ExprGroup { expr: inner, .. }) => {
                let (code, form) = self.lower(inner, position)?;
                return Ok((code_at!(last_span(expr)=> (#code)), form));
            }
            syn::Expr::Binary(binary) => match binary.op {
                BinOp::And(_) | BinOp::Or(_) if !logic::has_let(expr) => return self.connective(binary),
                _ => return self.binary(binary),
            },
            syn::Expr::MethodCall(call) => return self.method(call),
            syn::Expr::Macro(call) => return self.macro_call(&call.mac),
            _ if let Some(operand) = each_operand(expr) => self.each(operand, position)?,
            syn::Expr::Unsafe(_) => self.pinned(Risk::Unsafe, |lowering| lowering.children(expr))?,
            syn::Expr::Unary(unary) => return self.unary(unary),
            syn::Expr::Try(question) if !self.in_closure => return self.question(question),
            syn::Expr::If(branch) => self.branch(branch)?,
            syn::Expr::Match(choice) if choice.arms.iter().any(|arm| has_subquery(arm.body.to_token_stream())) => {
                self.guarding_match(choice)?
            }
            syn::Expr::Call(call) => self.call(call)?,
            syn::Expr::Field(_) | syn::Expr::Index(_) => self.access(expr, position)?,
            syn::Expr::Reference(syn::ExprReference { and_token, mutability, expr, .. }) => {
                let place = self.code(expr, if mutability.is_some() { Position::Iterator } else { Position::Place })?;
                quote::quote!(#and_token #mutability #place)
            }
            syn::Expr::Return(_) if !self.in_closure => refuse!(expr, "a query's expression cannot `return`"),
            _ => self.children(expr)?,
        };
        Ok((code, Form::Other))
    }
}

/// It errs towards no.
fn runs_all_parts(expr: &syn::Expr) -> bool {
    use syn::Expr::*;
    match expr {
        Binary(binary) => !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
        Array(_) | Call(_) | Cast(_) | Field(_) | Group(_) | Index(_) | MethodCall(_) | Paren(_) => true,
        other => matches!(other, Range(_) | Reference(_) | Try(_) | Tuple(_) | Unary(_)),
    }
}
