//! Moves calls that name no column out of the loop over the rows.

use std::mem::replace;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Result;

use super::calls::{is_among, is_infallible};
use super::names::{has_unsafe, is_capitalized};
use super::{Lowering, Position};
use crate::plan::Written;
use crate::resolve::bare;
use crate::tokens::code::{last_span, local};
use crate::tokens::marks::ESCAPE;
use crate::tokens::text::text;

/// The results of these borrow from their receiver, which must therefore outlive them.
const BORROWING: &str =
    "borrow bytes char_indices chars chunks deref first get iter keys last lines peekable values windows";

pub fn borrows(method: &syn::Ident) -> bool {
    let name = method.to_string();
    is_among(BORROWING, method)
        || ["as_", "trim", "split", "rsplit", "strip_"].iter().any(|prefix| name.starts_with(prefix))
}

/// These give iterators or guards, which threads cannot share.
const UNSHAREABLE: &str =
    "chain cloned copied enumerate filter filter_map flat_map flatten into into_iter map rev skip take zip";

/// Whether the value is, or comes from, the guard of a lock.
fn locks(expr: &syn::Expr) -> bool {
    let syn::Expr::MethodCall(call) = bare(expr) else { return false };
    call.args.is_empty() && is_among("lock read", &call.method)
        || is_among("expect unwrap", &call.method) && locks(&call.receiver)
}

impl Lowering<'_> {
    pub(super) fn is_worth_hoisting(&self, expr: &syn::Expr, position: Position) -> bool {
        let is_costly = match expr {
            syn::Expr::Call(call) => !matches!(&*call.func, syn::Expr::Path(path) if is_capitalized(&path.path)),
            syn::Expr::MethodCall(call) => {
                let is_cheap = is_infallible(&call.method) && !call.method.to_string().starts_with("to_");
                !(is_cheap || borrows(&call.method) || is_among(UNSHAREABLE, &call.method) || locks(expr))
            }
            syn::Expr::Macro(call) => call.mac.path.is_ident("format") || call.mac.path.is_ident("vec"),
            _ => false,
        };
        // Inside a constant, what is borrowed is a constant of its own, since the value may point into it.
        let is_shared = if self.in_constant { position == Position::Place } else { position != Position::Iterator };
        is_costly && is_shared && self.may_hoist(expr)
    }

    fn may_hoist(&self, expr: &syn::Expr) -> bool {
        !self.is_pinned && !self.varies(expr.to_token_stream()) && !has_unsafe(expr.to_token_stream())
    }

    pub(super) fn hoist(&mut self, expr: &syn::Expr, position: Position) -> Result<TokenStream> {
        self.note_hoisted(expr);
        let code = self.in_constant(expr)?;
        let constant = self.declare(code, text(expr));
        if position != Position::Value {
            return Ok(self.value_of(&constant));
        }
        Ok(self.unwrap(&code_at!(last_span(expr)=> __pw::probe(&#constant).value())))
    }

    fn in_constant(&mut self, expr: &syn::Expr) -> Result<TokenStream> {
        let around = (replace(&mut self.in_constant, true), replace(&mut self.in_closure, false));
        let code = self.code(expr, Position::Value);
        (self.in_constant, self.in_closure) = around;
        code
    }

    fn declare(&mut self, code: TokenStream, text: String) -> syn::Ident {
        let constants = &mut self.resolver.program.constants;
        constants.push(Written { code, text });
        local("constant", constants.len() - 1)
    }

    fn value_of(&mut self, constant: &syn::Ident) -> TokenStream {
        let reference = self.unwrap(&code!(#constant.get()));
        code!((*#reference))
    }

    /// The place of the code's value.
    pub fn constant(&mut self, code: TokenStream) -> TokenStream {
        let constant = self.declare(code, String::new());
        self.value_of(&constant)
    }

    /// The pattern of `like`, prepared once if it can be. It then has the number of its constant.
    pub(super) fn pattern(&mut self, mut pattern: &syn::Expr) -> Result<(TokenStream, Option<usize>)> {
        let mut escape = None;
        if let syn::Expr::Assign(marked) = pattern
            && let syn::Expr::Call(call) = &*marked.right
            && matches!(&*call.func, syn::Expr::Path(path) if path.path.is_ident(ESCAPE))
        {
            (pattern, escape) = (&marked.left, Some(&call.args));
        }
        let prepare = |text| match escape {
            Some(escape) => code_at!(last_span(pattern)=> __pw::Pattern::with_escape(&(#text), #escape)),
            None => code_at!(last_span(pattern)=> __pw::Pattern::new(&(#text))),
        };
        if self.in_constant || !self.may_hoist(pattern) {
            return self.code(pattern, Position::Borrowed).map(|text| (prepare(text), None));
        }
        let text = self.in_constant(pattern)?;
        Ok((self.constant(prepare(text)), Some(self.resolver.program.constants.len() - 1)))
    }
}
