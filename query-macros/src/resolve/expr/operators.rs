//! Checked arithmetic, and comparisons that know about `None`.

use std::rc::Rc;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Result, UnOp};

use super::literals::{cannot_fail, is_literal};
use super::names::has_pointer;
use super::{Lowered, Lowering, Position};
use crate::plan::{Equality, Expr, Form, Risk};
use crate::resolve::bare;
use crate::tokens::code::at;
use crate::tokens::each::each_operand;
use crate::tokens::text::text;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Lowered> {
        let (op, (operand, form)) = (&unary.op, self.lower(&unary.expr, Position::Value)?);
        if matches!(op, UnOp::Not(_)) && self.may_be_unknown(&form) {
            let operand = self.known(&operand);
            return Ok((quote!(#op #operand), Form::Other));
        }
        if let (UnOp::Not(_), Form::Like { value, pattern, is_negated }) = (op, form) {
            return Ok((quote!(#op #operand), Form::Like { value, pattern, is_negated: !is_negated }));
        }
        if matches!(op, UnOp::Deref(_)) && has_pointer(unary.expr.to_token_stream()) {
            self.facts.risk = self.facts.risk.max(Risk::Unsafe);
        }
        if !matches!(op, UnOp::Neg(_)) || matches!(*unary.expr, syn::Expr::Lit(_)) {
            return Ok((quote!(#op #operand), Form::Other));
        }
        self.may_fail(unary);
        let text = text(unary);
        Ok((self.unwrap(&code_at!(op.span()=> __pw::moved(#operand).negated(#text))), Form::Other))
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Lowered> {
        let op = &binary.op;
        if matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_)) {
            return self.comparison(binary);
        }
        let symbol = quote!(#op).to_string();
        let (symbol, assigns) = symbol.strip_suffix('=').map_or((symbol.as_str(), false), |symbol| (symbol, true));
        let (left, right, form) = if matches!(op, BinOp::Sub(_)) {
            let sides = [self.part(&binary.left, Position::Value)?, self.part(&binary.right, Position::Value)?];
            (sides[0].body.clone(), sides[1].body.clone(), Form::Minus(Rc::new(sides)))
        } else {
            let left = self.code(&binary.left, if assigns { Position::Iterator } else { Position::Value })?;
            (left, self.code(&binary.right, Position::Value)?, Form::Other)
        };
        let methods = [
            ("+", "plus"),
            ("-", "minus"),
            ("*", "times"),
            ("/", "over"),
            ("%", "modulo"),
            ("<<", "left"),
            (">>", "right"),
        ];
        let Some((_, method)) = methods.iter().find(|(known, _)| *known == symbol) else {
            return Ok((quote!(#left #op #right), Form::Other));
        };
        if !cannot_fail(binary) {
            self.may_fail(binary);
        }
        let (text, span) = (text(binary), op.span());
        let method = Ident::new(&format!("{method}{}", if assigns { "_assign" } else { "" }), at(span));
        let result = if assigns {
            code_at!(span=> match (#right,) { (__right,) => __pw::moved((&mut #left, __right)).#method(#text) })
        } else {
            code_at!(span=> __pw::moved((#left, #right)).#method(#text))
        };
        Ok((self.unwrap(&result), form))
    }

    fn comparison(&mut self, binary: &syn::ExprBinary) -> Result<Lowered> {
        let op = &binary.op;
        let (left, right) =
            (self.part(&binary.left, Position::Borrowed)?, self.part(&binary.right, Position::Borrowed)?);
        if left.value().is_some() && left.value() == right.value() {
            refuse!(binary, "both sides are the column `{}`: if one is meant to be a variable, rename it", left.text);
        }
        let written = [left.clone(), right.clone()];
        let (left, right) = if is_view(&left) && is_view(&right) {
            (left.clone(), aligned(&right, &left))
        } else {
            (seen_like(&left, &binary.left, &right), seen_like(&right, &binary.right, &left))
        };
        let guarded = |side: &Expr, written: &syn::Expr, guard: TokenStream| {
            let body = &side.body;
            if side.values.is_empty() || !may_be_option(written) {
                body.clone()
            } else {
                code_at!(side.span=> (*__pw::probe(&(#body)).#guard()))
            }
        };
        if !matches!(op, BinOp::Eq(_) | BinOp::Ne(_)) {
            let first = guarded(&left, &binary.left, code_at!(left.span=> ordered));
            let second = guarded(&right, &binary.right, code_at!(right.span=> ordered_right));
            let [left, right] = written;
            let sides = Rc::new(if matches!(op, BinOp::Lt(_) | BinOp::Le(_)) { [left, right] } else { [right, left] });
            return Ok((
                quote!(#first #op #second),
                Form::Less { inclusive: matches!(op, BinOp::Le(_) | BinOp::Ge(_)), sides },
            ));
        }
        let (is_equal, are_columns) = (matches!(op, BinOp::Eq(_)), !left.values.is_empty() && !right.values.is_empty());
        if is_equal && are_columns && (self.in_on || self.is_correlated(&left) || self.is_correlated(&right)) {
            let [left, right] = written;
            return Ok(equal(Equality::Key, left, right));
        }
        let may_both_be_missing = are_columns && may_be_option(&binary.right);
        let first = if may_both_be_missing {
            guarded(&left, &binary.left, code_at!(left.span=> equated))
        } else if is_literal(&binary.right) {
            guarded(&left, &binary.left, code_at!(left.span=> equated_with_value))
        } else {
            left.body.clone()
        };
        let second = right.body.clone();
        let form =
            if is_equal { Form::Equal(Equality::Rust, Rc::new(written)) } else { Form::Unequal(Rc::new(written)) };
        Ok((quote!(#first #op #second), form))
    }

    fn is_correlated(&self, side: &Expr) -> bool {
        let resolver = &self.resolver;
        !resolver.outer.is_empty() && !resolver.program.values.slots([side]).is_subset(&resolver.level.plan.slots())
    }
}

/// The comparison that agrees with that of join keys.
pub fn equal(equality: Equality, left: Expr, right: Expr) -> Lowered {
    let (first, second, none_matches) = (&left.body, &right.body, equality == Equality::SameAs);
    let code = code_at!(right.span=> __pw::probe(&(#first)).peel().unboxed().with(__pw::probe(&(#second)).peel().unboxed()).equal(#none_matches));
    (code, Form::Equal(equality, Rc::new([left, right])))
}

/// False where the syntax says that it is none, or that the user has dealt with it.
fn may_be_option(expr: &syn::Expr) -> bool {
    match bare(expr) {
        each if let Some(operand) = each_operand(each) => may_be_option(operand),
        syn::Expr::Binary(_) | syn::Expr::Cast(_) | syn::Expr::Try(_) | syn::Expr::Unary(_) => false,
        syn::Expr::Call(call) => !matches!(&*call.func, syn::Expr::Path(path) if path.path.is_ident("Some")),
        _ => true,
    }
}

/// What a column is compared with is seen as a column would be, so that `String` meets `&str` and `T` meets `&T`.
fn seen_like(side: &Expr, written: &syn::Expr, other: &Expr) -> Expr {
    let may_be_owned = matches!(
        each_operand(bare(written)).unwrap_or(bare(written)),
        syn::Expr::Path(_)
            | syn::Expr::Field(_)
            | syn::Expr::Index(_)
            | syn::Expr::Call(_)
            | syn::Expr::MethodCall(_)
            | syn::Expr::Struct(_)
            | syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })
    );
    if is_view(side) || !is_view(other) || !may_be_owned || side.has_open_type() || side.label.is_some() {
        return side.clone();
    }
    aligned(side, other)
}

fn is_view(side: &Expr) -> bool {
    matches!(side.form, Form::Value(_) | Form::Known(_))
}

fn aligned(side: &Expr, other: &Expr) -> Expr {
    let (body, column) = (&side.body, &other.body);
    Expr { body: code_at!(side.span=> (*__pw::probe((&#column, &(#body))).aligned())), ..side.clone() }
}
