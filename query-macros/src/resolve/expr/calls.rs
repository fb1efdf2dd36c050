//! Calls of functions and methods, of which the language adds a few.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Result;

use super::constants::borrows;
use super::names::is_capitalized;
use super::operators::equal;
use super::{Lowered, Lowering, Position};
use crate::plan::{Equality, Form};
use crate::resolve::bare;
use crate::resolve::row::{Row, fitted};
use crate::tokens::code::last_span;
use crate::tokens::marks::AGGREGATES;
use crate::tokens::text::text;

/// The methods that are taken not to fail. The manual lists them too.
const INFALLIBLE: &str = "as_bytes as_deref as_ref as_slice as_str clone cloned contains contains_key copied date day \
    days_since ends_with eq_ignore_ascii_case hour is_empty is_err is_finite is_nan is_none is_none_or is_ok \
    is_some is_some_and len minute month months_since second starts_with to_ascii_lowercase to_ascii_uppercase \
    to_f64 to_lowercase to_owned to_string to_uppercase trim trim_end trim_start unwrap_or unwrap_or_default \
    weekday year";

/// The methods that take their receiver by value, which therefore cannot be a shared constant.
const CONSUMING: &str = "and and_then cloned copied expect flatten into is_none_or is_some_and map_err map_or \
    map_or_else ok ok_or ok_or_else or or_else try_into unwrap unwrap_or unwrap_or_default unwrap_or_else xor";

/// The methods of iterators, which may not be `Clone` either.
const ITERATING: &str = "all any by_ref chain collect count cycle enumerate filter filter_map find find_map flat_map \
    fold for_each inspect last map map_while max max_by max_by_key min min_by min_by_key next nth partition peekable \
    position product reduce rev rfind rposition scan skip skip_while step_by sum take take_while try_fold unzip zip";

pub fn is_among(names: &str, name: &syn::Ident) -> bool {
    let name = name.to_string();
    names.split(' ').any(|known| known == name)
}

pub fn is_infallible(method: &syn::Ident) -> bool {
    is_among(INFALLIBLE, method)
}

impl Lowering<'_> {
    pub(super) fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a syn::Expr>,
    ) -> Result<Vec<TokenStream>> {
        arguments.into_iter().map(|argument| self.code(argument, Position::Value)).collect()
    }

    /// A column becomes what the field of a struct or variant holds, as it does in a `select`.
    pub(super) fn field_value(&mut self, parent: &impl ToTokens, value: &syn::Expr) -> Result<TokenStream> {
        let (code, form) = self.field_of(parent, value, |lowering| lowering.lower(value, Position::Value))?;
        Ok(if matches!(form, Form::Value(_) | Form::Known(_)) {
            fitted(&code, last_span(value), |fit| fit)
        } else {
            code
        })
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Result<TokenStream> {
        let name = text(&call.func);
        if name == name.to_uppercase() && AGGREGATES.contains(&name.to_lowercase().as_str()) {
            refuse!(&call.func, "aggregates are in lower case: write `{}`", name.to_lowercase());
        }
        let function = match &*call.func {
            syn::Expr::Path(path) => path.to_token_stream(),
            other => self.code(other, Position::Place)?,
        };
        let arguments = if matches!(&*call.func, syn::Expr::Path(path) if is_capitalized(&path.path)) {
            call.args.iter().map(|argument| self.field_value(call, argument)).collect::<Result<_>>()?
        } else {
            self.calls_out(call);
            self.arguments(&call.args)?
        };
        if let Some(checked) = self.checked_call(call, &arguments) {
            return Ok(checked);
        }
        Ok(quote_spanned!(call.paren_token.span.join()=> #function(#(#arguments),*)))
    }

    /// With or without a `?`.
    fn is_column(&mut self, expr: &syn::Expr) -> Result<bool> {
        match bare(expr) {
            syn::Expr::Try(known) if !self.in_closure => self.is_column(&known.expr),
            other => Ok(self.place(other)?.is_some()),
        }
    }

    pub(super) fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Lowered> {
        if let Some(test) = self.range_test(call)? {
            return Ok(test);
        }
        let syn::ExprMethodCall { receiver, dot_token, method, turbofish, .. } = call;
        let code = match (method.to_string().as_str(), &Vec::from_iter(&call.args)[..]) {
            ("same_as", [other]) => {
                return Ok(equal(
                    Equality::SameAs,
                    self.part(receiver, Position::Borrowed)?,
                    self.part(other, Position::Borrowed)?,
                ));
            }
            ("like", [pattern]) => {
                let ((text, form), (pattern, constant)) =
                    (self.lower(receiver, Position::Borrowed)?, self.pattern(pattern)?);
                let form = match (form, constant) {
                    (Form::Value(value) | Form::Known(value), Some(pattern)) => {
                        Form::Like { value, pattern, is_negated: false }
                    }
                    _ => Form::Other,
                };
                return Ok((code_at!(method.span()=> #pattern.matches(&(#text))), form));
            }
            ("as_str", []) if turbofish.is_none() && self.is_column(receiver)? => {
                let column = self.code(receiver, Position::Value)?;
                code_at!(method.span()=> __pw::moved(#column).with_as_str() #dot_token #method())
            }
            ("or_fail", []) => {
                self.may_fail(call);
                let (result, text) = (self.code(receiver, Position::Iterator)?, text(receiver));
                self.unwrap(&code_at!(method.span()=> __pw::moved(#result).or_fail(#text)))
            }
            (test @ ("is_none" | "is_some"), [])
                if let Some(Row::Outer { marker, row }) = self.place(receiver)?
                    && !matches!(*row, Row::Value(_) | Row::Outer { .. }) =>
            {
                let (marker, is_none) = (self.resolver.program.values.name(marker.id), test == "is_none");
                let marker = self.embed(marker).0;
                code!(((#marker == 0) == #is_none))
            }
            (name, _) => {
                // A closure's body shows whether it can fail, and a function's name does not.
                let calls_function = name.starts_with("is_")
                    && call.args.iter().any(|argument| !matches!(bare(argument), syn::Expr::Closure(_)));
                if !is_infallible(method) || calls_function {
                    self.calls_out(call);
                }
                if let Some(checked) = self.checked_method(call)? {
                    return Ok((checked, Form::Other));
                }
                let position = if is_among(ITERATING, method) {
                    Position::Iterator
                } else if is_among(CONSUMING, method) || name.starts_with("into_") {
                    Position::Value
                } else if borrows(method) {
                    Position::Place
                } else {
                    Position::Borrowed
                };
                let (receiver, arguments) = (self.code(receiver, position)?, self.arguments(&call.args)?);
                let arguments = quote_spanned!(call.paren_token.span.join()=> (#(#arguments),*));
                quote!(#receiver #dot_token #method #turbofish #arguments)
            }
        };
        Ok((code, Form::Other))
    }
}
