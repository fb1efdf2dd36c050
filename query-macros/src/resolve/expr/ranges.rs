//! `(low..high).contains(&x)`, which the planner sees as two comparisons.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{RangeLimits, Result};

use super::{Lowered, Lowering, Position};
use crate::plan::{Expr, Form};
use crate::resolve::bare;

impl Lowering<'_> {
    pub(super) fn range_test(&mut self, call: &syn::ExprMethodCall) -> Result<Option<Lowered>> {
        let (syn::Expr::Range(range), Some(syn::Expr::Reference(argument)), 1) =
            (bare(&call.receiver), call.args.first(), call.args.len())
        else {
            return Ok(None);
        };
        if call.method != "contains" || call.turbofish.is_some() || argument.mutability.is_some() {
            return Ok(None);
        }
        let [low, high] = [&range.start, &range.end].map(|end| end.as_ref().map(|end| self.part(end, Position::Value)));
        let (low, high, item) = (low.transpose()?, high.transpose()?, self.part(&argument.expr, Position::Place)?);
        let (limits, method, and, subject) = (&range.limits, &call.method, &argument.and_token, &item.body);
        let test = |range: TokenStream| quote_spanned!(method.span()=> (#range).#method(#and #subject));
        let [start, end] = [&low, &high].map(|end| end.as_ref().map(|end| end.body.clone()));
        let code = test(quote!(#start #limits #end));
        // A comparison in a join takes its operands by value.
        if item.value().is_none() && matches!(bare(&argument.expr), syn::Expr::Field(_) | syn::Expr::Index(_)) {
            return Ok(Some((code, Form::Other)));
        }

        // One literal may take its type from the other.
        let are_tied = [&low, &high].iter().all(|end| end.as_ref().is_some_and(|end| end.values.is_empty()));
        let (tied, ends) = (quote!((#start..#end)), Vec::from_iter(low.iter().chain(&high).filter(|_| are_tied)));
        let half = |own: &Expr, is_low: bool| {
            let bound = match (are_tied, is_low) {
                (true, true) => quote!(#tied.start),
                (true, false) => quote!(#tied.end),
                (false, _) => own.body.clone(),
            };
            let inclusive = is_low || matches!(limits, RangeLimits::Closed(_));
            let sides = if is_low { [own.clone(), item.clone()] } else { [item.clone(), own.clone()] };
            let text = format!("{} {} {}", sides[0].text, if inclusive { "<=" } else { "<" }, sides[1].text);
            let parts = [&[&item, own], &ends[..]].concat();
            Expr {
                label: parts.iter().find_map(|part| part.label.clone()),
                required: &item.required | &own.required,
                form: Form::Less { inclusive, sides: Rc::new(sides) },
                ..Expr::derived(test(if is_low { quote!(#bound..) } else { quote!(#limits #bound) }), text, &parts)
            }
        };
        let form = match (low.as_ref().map(|low| half(low, true)), high.as_ref().map(|high| half(high, false))) {
            (Some(above), Some(below)) => Form::And(Rc::new([above, below])),
            (Some(only), None) | (None, Some(only)) => Form::And(Rc::new([only, Expr::all(&[])])),
            (None, None) => Form::Other,
        };
        Ok(Some((code, form)))
    }
}
