//! Macro calls in an expression: our own marks, and the user's, whose arguments may name columns.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::parse::Parser;
use syn::parse::discouraged::Speculative;
use syn::{Pat, Result, Token};

use super::names::has_unsafe;
use super::{Lowered, Lowering, Position};
use crate::parse::marked;
use crate::parse::syntax::{Call, Marked};
use crate::plan::{Expr, Form, Risk};
use crate::resolve::select::Naming;
use crate::resolve::{Role, bare};
use crate::tokens::code::{at, last_span};
use crate::tokens::marks::{MARK, is_bare, is_parenthesized, is_punct, is_word, regrouped, unmark};
use crate::tokens::names::{bare_names, captured_names};
use crate::tokens::text::text;

impl Lowering<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Result<Lowered> {
        if let Some(marked) = marked(call) {
            return self.marked(&marked?, call, false);
        }
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if name == "date" || name == "dec" {
            return Ok((call.to_token_stream(), Form::Other));
        }
        if name != "matches" {
            self.calls_out(call);
        }
        let mut lowered = call.clone();
        lowered.tokens = if name == "matches"
            && let Ok((subject, pattern, guard)) = call.parse_body_with(matches)
        {
            let (subject, locals) = (self.code(&subject, Position::Borrowed)?, self.locals.len());
            self.bind(&pattern);
            let guard = guard.map(|guard| self.expression(&guard).map(|guard| guard.holds())).transpose()?.into_iter();
            self.locals.truncate(locals);
            quote!(#subject, #pattern #(if #guard)*)
        } else if name == "query" {
            self.names_in(call.tokens.clone())?
        } else {
            self.arguments_of(call.tokens.clone())?
        };
        // A format string finds a variable by its name, which a column does not have in a kernel.
        let mut captured = Vec::new();
        for token in call.tokens.clone() {
            let TokenTree::Literal(format) = token else { continue };
            for name in captured_names(&format) {
                if let Some(row) = self.lookup(&name)? {
                    let value = self.resolver.named(&row, name.span());
                    let value = self.embed(value).0;
                    captured.push(code!(#[allow(unused_variables)] let #name = #value;));
                }
            }
        }
        Ok((
            if captured.is_empty() { lowered.to_token_stream() } else { code!(({ #(#captured)* #lowered })) },
            Form::Other,
        ))
    }

    /// Before a `?`, `sum` is SQL's: missing if there are no values.
    pub(super) fn sum_or_none(&mut self, question: &syn::ExprTry) -> Result<Option<Lowered>> {
        let syn::Expr::Macro(written) = bare(&question.expr) else { return Ok(None) };
        let Some(Ok(marked)) = marked(&written.mac) else { return Ok(None) };
        let is_open = |call: &Call| call.over.is_some() || self.resolver.level.scope.grouping.is_some();
        let is_sum = matches!(&marked, Marked::Call(call) if call.name == "sum" && is_open(call));
        is_sum.then(|| self.marked(&marked, &written.mac, true)).transpose()
    }

    fn marked(&mut self, marked: &Marked, written: &syn::Macro, none_if_empty: bool) -> Result<Lowered> {
        if let Some(local) = bare_names(written.tokens.clone()).iter().find(|name| self.locals.contains(name)) {
            refuse!(
                local,
                "an aggregate, window, subquery or anonymous struct cannot use `{local}`, which is bound inside the expression around it"
            );
        }
        if !matches!(marked, Marked::Call(_) | Marked::Struct(_)) {
            if self.lost_guard == Some(Risk::Each) {
                refuse!(
                    unmark(written.to_token_stream()),
                    "to guard a subquery by an `each`, name that with `let` first"
                );
            }
            let is_unguarded = (self.in_closure || self.lost_guard.is_some()) && has_unsafe(written.tokens.clone());
            let warning = is_unguarded.then(|| Ident::new("UNGUARDED_UNSAFE", at(last_span(&written.tokens))));
            self.resolver.program.warnings.extend(warning);
        }
        let guard = (!self.guards.is_empty()).then(|| Expr::all(&self.guards));
        let role = if matches!(marked, Marked::List(_)) { Role::List } else { Role::Scalar };
        let value = match marked {
            Marked::Struct(items) => {
                let row = self.resolver.anonymous(items, Naming::Unnamed, guard.as_ref())?;
                self.resolver.owned(&row, last_span(&written.tokens))
            }
            Marked::Exists(query) => self.resolver.exists(query, guard)?,
            Marked::Subquery(query) | Marked::List(query) => {
                match self.resolver.scalar((query, role), guard, &unmark(written.to_token_stream()))? {
                    (value, None) => value,
                    (value, Some(check)) => {
                        let form = value.value().map_or(Form::Other, Form::Scalar);
                        let (check, value) = (self.embed(check).0, self.embed(value).0);
                        let check = self.unwrap(&check);
                        return Ok((code!(({ #check; #value })), form));
                    }
                }
            }
            Marked::Call(call) => match &call.over {
                Some(over) => self.resolver.window(call, over, text(written), none_if_empty)?,
                None => self.resolver.aggregate(call, written, none_if_empty)?,
            },
        };
        let span = last_span(&written.tokens.clone().into_iter().next());
        let value = value.value().map_or(value, |value| self.resolver.program.values.name_at(value, span));
        Ok(self.embed(value))
    }

    /// A macro's syntax is unknown. Whatever stands between separators is taken for an expression if it is one.
    fn arguments_of(&mut self, tokens: TokenStream) -> Result<TokenStream> {
        let lower = |input: ParseStream<'_>| {
            let mut out = TokenStream::new();
            while !input.is_empty() {
                let ends = |input: ParseStream<'_>| {
                    input.is_empty() || input.peek(Token![,]) || input.peek(Token![;]) || input.peek(Token![=>])
                };
                let is_label = input.peek2(Token![:]) && !input.peek2(Token![::])
                    || input.peek2(Token![=]) && !input.peek2(Token![==]) && !input.peek2(Token![=>]);
                let fork = input.fork();
                match fork.parse::<syn::Expr>() {
                    Ok(argument) if !is_label && ends(&fork) => {
                        input.advance_to(&fork);
                        let is_constant = !self.varies(argument.to_token_stream());
                        out.extend(if is_constant {
                            unmark(argument.to_token_stream())
                        } else {
                            self.code(&argument, Position::Value)?
                        });
                    }
                    _ => match input.parse()? {
                        TokenTree::Group(group) => out.extend([regrouped(&group, self.arguments_of(group.stream())?)]),
                        TokenTree::Ident(name) if !is_label && (name == MARK || self.lookup(&name)?.is_some()) => {
                            refuse!(
                                name,
                                "cannot tell where this expression ends in the macro's syntax: put it in parentheses"
                            )
                        }
                        other => out.extend([other]),
                    },
                }
            }
            Ok(out)
        };
        lower.parse2(tokens)
    }

    /// For a nested `query!`: replaces each name of this query's, with its fields.
    fn names_in(&mut self, tokens: TokenStream) -> Result<TokenStream> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut out, mut index) = (TokenStream::new(), 0);
        while let Some(token) = tokens.get(index) {
            let mut end = index + 1;
            match token {
                TokenTree::Group(group) => out.extend([regrouped(group, self.names_in(group.stream())?)]),
                TokenTree::Ident(name) if is_word(tokens.get(end), "in") && self.lookup(name)?.is_some() => {
                    refuse!(name, "the query around this one has a `{name}` too: rename one")
                }
                TokenTree::Ident(_)
                    if is_bare(&tokens[..index])
                        && !is_punct(tokens.get(end), ':')
                        && !is_parenthesized(tokens.get(end)) =>
                {
                    while is_punct(tokens.get(end), '.')
                        && matches!(tokens.get(end + 1), Some(TokenTree::Ident(_) | TokenTree::Literal(_)))
                        && !is_parenthesized(tokens.get(end + 2))
                        && !is_punct(tokens.get(end + 2), ':')
                    {
                        end += 2;
                    }
                    let chain: TokenStream = tokens[index..end].iter().cloned().collect();
                    match syn::parse2(chain.clone()) {
                        Ok(place) if self.place(&place)?.is_some() => out.extend(self.code(&place, Position::Value)?),
                        _ => out.extend(chain),
                    }
                }
                other => out.extend([other.clone()]),
            }
            index = end;
        }
        Ok(out)
    }
}

fn matches(input: ParseStream<'_>) -> Result<(syn::Expr, Pat, Option<syn::Expr>)> {
    let (subject, _) = (input.parse()?, input.parse::<Token![,]>()?);
    let pattern = input.call(Pat::parse_multi_with_leading_vert)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((subject, pattern, guard))
}
