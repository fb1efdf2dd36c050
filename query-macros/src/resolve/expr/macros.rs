//! Macro calls in an expression: our own marks, and the user's, whose arguments may name columns.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Pat, Result, Token};

use super::{Lowered, Lowering, Position};
use crate::parse::syntax::Marked;
use crate::parse::{is_bare, marked, unmark};
use crate::plan::{Expr, Form};
use crate::resolve::scope::{bare_names, captured_names};
use crate::text::text;

const FORMATTING: &[&str] = &[
    "anyhow",
    "assert",
    "assert_eq",
    "assert_ne",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "panic",
    "print",
    "println",
    "todo",
    "unimplemented",
    "unreachable",
    "write",
    "writeln",
];

impl Lowering<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Result<Lowered> {
        if let Some(marked) = marked(call) {
            return self.marked(&marked?, call);
        }
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if name == "date" || name == "dec" {
            return Ok((call.to_token_stream(), Form::Other));
        }
        if name != "matches" {
            self.may_fail(call);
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
        } else if name != "query"
            && let Ok(arguments) = call.parse_body_with(Punctuated::parse_terminated)
        {
            self.macro_arguments(&arguments, FORMATTING.contains(&name.as_str()))?
        } else {
            self.tokens(unmark(call.tokens.clone()))?
        };
        Ok((lowered.to_token_stream(), Form::Other))
    }

    fn marked(&mut self, marked: &Marked, written: &syn::Macro) -> Result<Lowered> {
        if let Some(local) = bare_names(written.tokens.clone()).iter().find(|name| self.locals.contains(name)) {
            refuse!(
                local,
                "an aggregate, window or subquery cannot use `{local}`, which is bound inside the expression around it"
            );
        }
        let guard = (!self.guards.is_empty()).then(|| Expr::all(&self.guards));
        let value = match marked {
            Marked::Exists(query) => self.resolver.exists(query, guard)?,
            Marked::Subquery(query) => match self.resolver.scalar(query, guard, &unmark(written.to_token_stream()))? {
                (value, None) => value,
                (value, Some(check)) => {
                    let (check, value) = (self.embed(check).0, self.embed(value).0);
                    let check = self.unwrap(&check);
                    return Ok((code!(({ #check; #value })), Form::Other));
                }
            },
            Marked::Call(call) => match &call.over {
                Some(over) => self.resolver.window(call, over, text(written))?,
                None => self.resolver.aggregate(call, text(written))?,
            },
        };
        let span = crate::code::last_span(&written.tokens.clone().into_iter().next());
        let value = value.value().map_or(value, |value| self.resolver.program.values.name_at(value, span));
        Ok(self.embed(value))
    }

    fn macro_arguments(&mut self, arguments: &Punctuated<syn::Expr, Token![,]>, formats: bool) -> Result<TokenStream> {
        let (mut lowered, mut named) = (Vec::new(), Vec::new());
        for argument in arguments {
            lowered.push(match argument {
                syn::Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                    named.push(text(left));
                    let value = self.code(right, Position::Value)?;
                    quote!(#left = #value)
                }
                other => self.code(other, if formats { Position::Borrowed } else { Position::Value })?,
            });
        }
        // A format string finds a variable by its name, which a column does not have in a kernel.
        let format = arguments.iter().find_map(|argument| match argument {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) if formats => Some(format.token()),
            _ => None,
        });
        for name in format.iter().flat_map(captured_names) {
            if !named.contains(&name.to_string())
                && let Some(row) = self.lookup(&name)?
            {
                let value = self.resolver.named(&row, name.span());
                let value = self.embed(value).0;
                lowered.push(quote!(#name = #value));
                named.push(name.to_string());
            }
        }
        Ok(quote!(#(#lowered),*))
    }

    /// For a macro whose syntax is unknown: replaces each name of the query's, with its fields.
    fn tokens(&mut self, tokens: TokenStream) -> Result<TokenStream> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_punct = |index: usize, any: &str| matches!(tokens.get(index), Some(TokenTree::Punct(punct)) if any.contains(punct.as_char()));
        let is_call = |index: usize| matches!(tokens.get(index), Some(TokenTree::Group(group)) if group.delimiter() == proc_macro2::Delimiter::Parenthesis);
        let (mut out, mut index) = (TokenStream::new(), 0);
        while let Some(token) = tokens.get(index) {
            let mut end = index + 1;
            match token {
                TokenTree::Group(group) => {
                    let mut lowered = Group::new(group.delimiter(), self.tokens(group.stream())?);
                    lowered.set_span(group.span());
                    out.extend([TokenTree::from(lowered)]);
                }
                TokenTree::Ident(_) if is_bare(&tokens[..index]) && !is_punct(end, ":") && !is_call(end) => {
                    while is_punct(end, ".")
                        && matches!(tokens.get(end + 1), Some(TokenTree::Ident(_) | TokenTree::Literal(_)))
                        && !is_call(end + 2)
                        && !is_punct(end + 2, ":")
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
