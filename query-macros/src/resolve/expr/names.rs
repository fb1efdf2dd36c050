//! Tells the query's names from Rust's.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Result;

use super::{Lowered, Lowering, Position};
use crate::plan::{Form, Step};
use crate::resolve::bare;
use crate::resolve::leaves::split_step;
use crate::resolve::row::Row;
use crate::resolve::scope::Scope;
use crate::tokens::code::{last_span, seen};
use crate::tokens::marks::{MARK, is_punct, is_word};
use crate::tokens::names::bare_names;
use crate::tokens::shape::Shape;
use crate::tokens::text::text;

impl Lowering<'_> {
    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.resolver.outer.iter().chain([&self.resolver.level.scope]).rev()
    }

    pub(super) fn lookup(&self, name: &Ident) -> Result<Option<Row>> {
        if self.locals.contains(name) {
            return Ok(None);
        }
        for scope in self.scopes() {
            match (scope.get(name), scope.dropped_by(name)) {
                (Some(row), _) => return Ok(Some(row.clone())),
                (None, Some("group by")) => {
                    refuse!(name, "after grouping, `{name}` can be used only in a key or inside an aggregate")
                }
                (None, Some(clause)) => refuse!(name, "`{name}` is out of scope: an earlier `{clause}` dropped it"),
                (None, None) => {}
            }
        }
        Ok(None)
    }

    /// A key or selected item that is written again.
    pub(super) fn remembered(&self, tokens: &impl ToTokens) -> Option<Row> {
        self.scopes().find(|scope| !scope.expressions.is_empty())?;
        let mark = Ident::new(MARK, proc_macro2::Span::call_site());
        let (shape, mut shadows) = (Shape::of(tokens), Vec::from_iter(&self.locals));
        for scope in self.scopes() {
            if let Some(known) = scope.expressions.iter().find(|known| known.shape == shape) {
                return known.names.iter().all(|name| !shadows.contains(&name)).then(|| known.row.clone());
            }
            // An aggregate or subquery of an outer query is over other rows than the same text here.
            shadows.extend(scope.bound_names().chain([&mark]));
        }
        None
    }

    /// What the expression stands for, if it is a name of the query's or a field of one.
    pub fn place(&mut self, expr: &syn::Expr) -> Result<Option<Row>> {
        let expr = bare(expr);
        if let Some(row) = self.remembered(expr) {
            return Ok(Some(row));
        }
        match expr {
            syn::Expr::Path(path) if path.qself.is_none() => {
                path.path.get_ident().map_or(Ok(None), |name| self.lookup(name))
            }
            syn::Expr::Field(field) => {
                self.place(&field.base)?.map(|row| self.resolver.member(&row, &field.member)).transpose()
            }
            _ => Ok(None),
        }
    }

    /// A path with a `?` to a field inside a source's struct, such as `t.driver?.car.seats`.
    pub(super) fn leaf(&mut self, expr: &syn::Expr, position: Position) -> Result<Option<Lowered>> {
        let (mut base, mut steps) = (expr, Vec::new());
        let has_question =
            |expr| std::iter::successors(split_step(expr), |it| split_step(it.0)).any(|it| it.1.is_err());
        while has_question(base)
            && self.remembered(bare(base)).is_none()
            && let Some((rest, step)) = split_step(base)
        {
            (base, _) = (rest, steps.push(step));
        }
        let is_seen = matches!(position, Position::Value | Position::Borrowed) && !self.in_closure;
        if !is_seen
            || !steps.iter().any(|step| step.is_err())
            || steps.iter().all(|step| step.is_err())
            || steps.windows(2).any(|two| two.iter().all(|step| step.is_err()))
        {
            return Ok(None);
        }
        let Some(Row::Value(outer)) = self.place(base)? else { return Ok(None) };
        let Some((slot, mut path)) = self.resolver.path_of(outer) else { return Ok(None) };
        for step in steps.into_iter().rev() {
            match (step, path.last_mut()) {
                (Err(question), Some(last)) => last.question = Some(question),
                (name, _) => path.extend(name.map(Step::field)),
            }
        }
        let leaf = self.resolver.leaf(outer, slot, path, text(expr));
        let option = self.embed(self.resolver.program.values.name_at(leaf, last_span(expr))).0;
        Ok(Some((self.known(&option), Form::Leaf(leaf))))
    }

    /// Whether these tokens may have another value in each row. It errs towards yes.
    pub fn varies(&self, tokens: TokenStream) -> bool {
        has_token(tokens.clone(), &|token| is_punct(Some(token), '?')) || self.names_row(tokens)
    }

    /// Whether they name a column or a variable of the expression, or have a mark.
    pub(super) fn names_row(&self, tokens: TokenStream) -> bool {
        let is_bound =
            |name: &Ident| self.scopes().any(|scope| scope.get(name).is_some() || scope.dropped_by(name).is_some());
        bare_names(tokens).iter().any(|name| name == MARK || self.locals.contains(name) || is_bound(name))
    }

    /// A field or an element of something that is no column. It is seen as a column would be.
    pub(super) fn access(&mut self, expr: &syn::Expr, position: Position) -> Result<TokenStream> {
        let place = match expr {
            syn::Expr::Field(syn::ExprField { base, dot_token, member, .. }) => {
                let base = self.code(base, Position::Place)?;
                quote!(#base #dot_token #member)
            }
            syn::Expr::Index(element) => {
                self.may_fail(expr);
                let (base, index) =
                    (self.code(&element.expr, Position::Place)?, self.code(&element.index, Position::Value)?);
                quote::quote_spanned!(element.bracket_token.span.join()=> #base[#index])
            }
            _ => unreachable!("only fields and elements are accessed"),
        };
        let is_seen = matches!(position, Position::Value | Position::Borrowed)
            && self.is_borrowed_from_outside(expr)
            && self.varies(expr.to_token_stream());
        let span = last_span(expr);
        Ok(if is_seen { seen(span, &code_at!(span=> &#place)) } else { place })
    }

    /// Whether a place is in something that outlives the expression, and so cannot be moved from.
    fn is_borrowed_from_outside(&self, expr: &syn::Expr) -> bool {
        match bare(expr) {
            syn::Expr::Field(field) => self.is_borrowed_from_outside(&field.base),
            syn::Expr::Index(element) => self.is_borrowed_from_outside(&element.expr),
            syn::Expr::Try(_) => !self.in_closure,
            syn::Expr::Macro(call) => call.mac.path.is_ident(MARK),
            syn::Expr::Path(path) => path.path.get_ident().is_none_or(|name| !self.locals.contains(name)),
            _ => false,
        }
    }
}

fn has_token(tokens: TokenStream, test: &dyn Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_token(group.stream(), test),
        other => test(&other),
    })
}

pub fn has_unsafe(tokens: TokenStream) -> bool {
    has_token(tokens, &|token| is_word(Some(token), "unsafe"))
}

/// Whether they have a pointer's type. An `unsafe` around the whole query lets such a pointer be followed.
pub fn has_pointer(tokens: TokenStream) -> bool {
    has_token(tokens, &|token| is_word(Some(token), "const") || is_word(Some(token), "mut"))
}

/// Whether a path names a constant, a variant or a struct, by Rust's convention.
pub fn is_capitalized(path: &syn::Path) -> bool {
    path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase))
}

pub fn is_variable(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Path(path) => !is_capitalized(&path.path),
        syn::Expr::Field(field) => is_variable(&field.base),
        syn::Expr::Index(element) => is_variable(&element.expr),
        _ => false,
    }
}
