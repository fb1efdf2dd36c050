//! Rust's patterns, in `let`, `where let` and as aliases. What they bind is seen as a column is.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Member, Pat, Result};

use super::Resolver;
use super::expr::Lowering;
use super::order::lenient;
use super::row::{Row, fitted};
use super::select::Naming;
use crate::plan::{Expr, Risk, Value};
use crate::tokens::code::{last_span, propagate, seen};
use crate::tokens::text::text;

type Bindings = Vec<(Ident, Row)>;

/// By Rust's convention, a capitalized name is a constant or a variant.
pub fn bound_names(pattern: &Pat) -> Vec<Ident> {
    struct Names(Vec<Ident>);

    impl VisitMut for Names {
        fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
            let name = &binding.ident;
            let is_new = !name.to_string().starts_with(char::is_uppercase) && !self.0.contains(name);
            self.0.extend(is_new.then(|| name.clone()));
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }

    let mut names = Names(Vec::new());
    names.visit_pat_mut(&mut pattern.clone());
    names.0
}

impl Resolver {
    pub fn let_clause(&mut self, pattern: &Pat, ty: Option<&syn::Type>, value: &syn::Expr) -> Result<()> {
        let row = match ty {
            Some(ty) => self.typed(value, ty)?,
            None => self.item(value, Naming::Named)?,
        };
        self.take_apart(pattern, &row)?.into_iter().for_each(|(name, row)| self.level.scope.shadow(&name, row));
        Ok(())
    }

    fn typed(&mut self, value: &syn::Expr, ty: &syn::Type) -> Result<Row> {
        let mut lowering = Lowering::new(self);
        let (inner, calls) = (lowering.item(value)?, lowering.calls_per_row);
        let is_column = inner.value().is_some() && !matches!(ty, syn::Type::Reference(_));
        let code = if is_column { fitted(&inner.code(), inner.span, |fit| fit) } else { inner.code() };
        let typed = code_at!(inner.span=> ::core::convert::identity::<#ty>(#code));
        Ok(Row::Value(self.computed(Expr::derived(typed, &inner.text, &[&inner]), calls)))
    }

    /// Keeps the rows that match, and binds the pattern's names.
    pub fn where_let(&mut self, syn::ExprLet { pat, expr, .. }: &syn::ExprLet) -> Result<()> {
        let row = self.item(expr, Naming::Named)?;
        let subject = self.named(&row, last_span(expr));
        let is_unknown = |id| matches!(&self.program.values[id], Value::Computed(value) if value.label.is_some());
        let pattern = if subject.value().is_some_and(is_unknown) { code!(__pw::Some(#pat)) } else { code!(#pat) };
        let (code, text) = (subject.code(), format!("let {} = {}", text(pat), text(expr)));
        let choose = |matched: TokenStream, other: TokenStream| {
            lenient(&code!(match #code { #pattern => #matched, _ => #other }))
        };
        self.filter(Expr::derived(choose(code!(true), code!(false)), &text, &[&subject]));
        for name in bound_names(pat) {
            // The risk keeps it behind the filter.
            let view = choose(seen(name.span(), &code!(#name)), propagate(&code!(__pw::unmatched(#text))));
            let view = Expr { risk: Risk::Row, ..Expr::derived(view, name.to_string(), &[&subject]) };
            let value = self.values().add(Value::View(view), name.to_string(), name.span());
            self.level.scope.shadow(&name, Row::Value(value));
        }
        Ok(())
    }

    /// What the names of a pattern stand for, if every row matches it. A source's fields are read one by one.
    pub fn take_apart(&mut self, pattern: &Pat, row: &Row) -> Result<Bindings> {
        let has_rest = |tuple: &syn::PatTuple| tuple.elems.iter().any(|element| matches!(element, Pat::Rest(_)));
        let parts: Vec<(Member, &Pat)> = match (pattern, row) {
            (Pat::Ident(syn::PatIdent { ident, subpat: None, .. }), _) => {
                return Ok(vec![(ident.clone(), row.clone())]);
            }
            (Pat::Wild(_), _) => return Ok(Vec::new()),
            (Pat::Paren(inner), _) => return self.take_apart(&inner.pat, row),
            (_, Row::Outer { marker, row }) => {
                let inner = self.take_apart(pattern, row)?;
                return Ok(inner.into_iter().map(|(name, row)| (name, row.outer(*marker))).collect());
            }
            (Pat::Tuple(tuple), Row::Tuple(rows)) if !has_rest(tuple) && tuple.elems.len() != rows.len() => {
                refuse!(tuple, "this pattern has {} elements, and the tuple has {}", tuple.elems.len(), rows.len())
            }
            (Pat::Tuple(tuple), Row::Tuple(_) | Row::Source { .. }) if !has_rest(tuple) => {
                let index = |index: usize, part| syn::Index { index: index as u32, span: last_span(part) }.into();
                tuple.elems.iter().enumerate().map(|(at, part)| (index(at, part), part)).collect()
            }
            (Pat::Struct(fields), Row::Source { .. } | Row::Record { .. }) => {
                if let Row::Source { slot, .. } = *row {
                    let mut shape = fields.clone();
                    for field in &mut shape.fields {
                        (field.colon_token, *field.pat) = (Some(Default::default()), syn::parse_quote!(_));
                    }
                    self.program.shapes.push((slot, shape.into_token_stream()));
                }
                fields.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect()
            }
            _ => return Ok(self.views(pattern, row)),
        };
        let mut bindings = Vec::new();
        for (member, part) in parts.into_iter().filter(|(_, part)| !matches!(part, Pat::Wild(_))) {
            let element = self.member(row, &member)?;
            let is_shorthand = |name: &Ident| matches!(&member, Member::Named(field) if field == name);
            if matches!(part, Pat::Ident(name) if !is_shorthand(&name.ident) && bound_names(part).is_empty()) {
                self.views(part, &element);
                continue;
            }
            if let (Row::Value(value), Row::Source { .. }, Pat::Ident(name)) = (&element, row, part) {
                self.values().rename(*value, name.ident.to_string());
            }
            bindings.extend(self.take_apart(part, &element)?);
        }
        Ok(bindings)
    }

    /// rustc checks that the pattern cannot fail.
    fn views(&mut self, pattern: &Pat, row: &Row) -> Bindings {
        let subject = self.named(row, last_span(pattern));
        let (code, names) = (subject.code(), bound_names(pattern));
        let mut view = |value: TokenStream, text: String, span| {
            let view = code!({ #[allow(unused_variables)] let #pattern = #code; #value });
            self.values().add(Value::View(Expr::derived(view, &text, &[&subject])), text, span)
        };
        if names.is_empty() {
            view(code!(()), text(pattern), last_span(pattern));
        }
        let mut value = |name: &Ident| view(seen(name.span(), &code!(#name)), name.to_string(), name.span());
        names.into_iter().map(|name| (name.clone(), Row::Value(value(&name)))).collect()
    }
}
