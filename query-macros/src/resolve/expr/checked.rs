//! Calls that would panic if they are those of our value types. The runtime's `typing::checked` makes that an error.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::Result;

use super::calls::is_among;
use super::{Lowering, Position};
use crate::plan::Form;
use crate::resolve::bare;
use crate::tokens::text::text;

const TYPES: &str = "Date Decimal Decimal128 SignedDuration Timestamp";
const METHODS: &str = "abs add_days add_months date_in div_round round trunc trunc_to";
const CONSTRUCTORS: &str = "from_days from_hours from_millis from_minutes from_secs";

impl Lowering<'_> {
    pub(super) fn checked_method(&mut self, call: &syn::ExprMethodCall) -> Result<Option<TokenStream>> {
        let syn::ExprMethodCall { receiver, dot_token, method, turbofish, .. } = call;
        // A float has a `trunc` of its own.
        if !is_among(METHODS, method) || method == "trunc" && call.args.is_empty() {
            return Ok(None);
        }
        let is_place = match bare(receiver) {
            syn::Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)) && unary.attrs.is_empty(),
            other => matches!(other, syn::Expr::Path(_) | syn::Expr::Field(_) | syn::Expr::Index(_)),
        };
        let (receiver, form) = self.lower(receiver, if is_place { Position::Borrowed } else { Position::Value })?;
        let arguments = self.arguments(&call.args)?;
        let arguments = quote_spanned!(call.paren_token.span.join()=> (#(#arguments),*));
        let (rest, text) = (quote!(#dot_token #method #turbofish #arguments), text(call));
        Ok(Some(if is_place && !matches!(form, Form::Value(_)) {
            if_ours(&text, method, &receiver, &rest, &quote!(#receiver #rest))
        } else {
            code_at!(method.span()=> __pw::moved(#receiver).checked(#text) #rest)
        }))
    }

    /// A constructor, or a method that is called by its path.
    pub(super) fn checked_call(&self, call: &syn::ExprCall, arguments: &[TokenStream]) -> Option<TokenStream> {
        let syn::Expr::Path(path) = &*call.func else { return None };
        let mut segments = path.path.segments.iter().rev();
        let (function, owner, (first, others)) = (segments.next()?, segments.next()?, arguments.split_first()?);
        let (name, text) = (&function.ident, text(call));
        if is_among(CONSTRUCTORS, name) {
            let both = code!((#path, __pw::SignedDuration::#name));
            return Some(code_at!(name.span()=> __pw::probe(#both).constructor(#text)(#(#arguments),*)));
        }
        (is_among(METHODS, name) && is_among(TYPES, &owner.ident)).then(|| {
            let (rest, plain) = (quote!(.#function(#(#others),*)), code!(#path(__first, #(#others),*)));
            let either = if_ours(&text, name, &code!(__first), &rest, &plain);
            code!((match #first { __first => #either }))
        })
    }
}

/// Leaves a `place` of another type to the `plain` call, which alone knows whether to move or to borrow it.
fn if_ours(text: &str, name: &Ident, place: &TokenStream, rest: &TokenStream, plain: &TokenStream) -> TokenStream {
    code_at!(name.span()=> (match __pw::probe(&#place).checked_copy(#text) {
        #[allow(unused_mut)]
        __pw::Some(mut __ours) => __ours #rest,
        __pw::None => #plain,
    }))
}
