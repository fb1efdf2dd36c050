//! `each`, and the warning for a call that is evaluated once where it may have been meant for each row.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::Result;
use syn::visit_mut::{self, VisitMut};

use super::calls::{is_among, is_infallible};
use super::names::is_capitalized;
use super::{Lowering, Position};
use crate::plan::Risk;
use crate::tokens::code::{at, last_span};

/// No caller can tell whether the values that their functions give are made once or anew.
const PLAIN_TYPES: &str = "BTreeMap BTreeSet Box Date Decimal Decimal128 Duration HashMap HashSet SignedDuration \
    String Timestamp Vec VecDeque bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

/// The same for these methods, besides those that are taken not to fail.
const PLAIN_METHODS: &str = "abs add_days add_months div_round expect into like or_fail parse pow repeat round same_as \
    sqrt to_vec trunc trunc_to unwrap";

impl Lowering<'_> {
    pub(super) fn each(&mut self, operand: &syn::Expr, position: Position) -> Result<TokenStream> {
        if !Calls::of(operand).has_any {
            refuse!(operand, "`each` goes directly before the call that is to run for each row");
        }
        // In a subquery it runs anew for each outer row, as if it named that.
        if let Some(slot) = self.resolver.outer_row {
            let row = self.resolver.values().id(slot, "outer row");
            self.note(&row);
        }
        self.pinned(Risk::Each, |lowering| lowering.code(operand, position))
    }

    /// Lowers a whole condition, key, column, field or closure body. If that names no column, the user may not
    /// expect its calls to be shared by all rows.
    pub(super) fn whole<T>(&mut self, expr: &syn::Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (is_constant, before) = (!self.names_row(expr.to_token_stream()), self.doubtful.len());
        let lowered = lower(self);
        if is_constant {
            let warnings = self.doubtful.drain(before..).map(|span| Ident::new("CALL_RUNS_ONCE", at(span)));
            self.resolver.program.warnings.extend(warnings);
        }
        lowered
    }

    /// As [`Self::whole`], unless `parent` names no column either, and so may be compared with one.
    pub(super) fn field_of<T>(
        &mut self,
        parent: &impl ToTokens,
        field: &syn::Expr,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.names_row(parent.to_token_stream()) { self.whole(field, lower) } else { lower(self) }
    }

    pub(super) fn note_hoisted(&mut self, call: &syn::Expr) {
        self.doubtful.extend((!self.in_constant && Calls::of(call).has_doubtful).then(|| last_span(call)));
    }
}

#[derive(Default)]
struct Calls {
    has_any: bool,
    has_doubtful: bool,
}

impl Calls {
    fn of(expr: &syn::Expr) -> Self {
        let mut calls = Self::default();
        calls.visit_expr_mut(&mut expr.clone());
        calls
    }

    fn add(&mut self, is_plain: bool) {
        (self.has_any, self.has_doubtful) = (true, self.has_doubtful || !is_plain);
    }
}

impl VisitMut for Calls {
    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        self.add(matches!(&*call.func, syn::Expr::Path(function) if is_plain(&function.path)));
        visit_mut::visit_expr_call_mut(self, call);
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        self.add(is_infallible(&call.method) || is_among(PLAIN_METHODS, &call.method));
        visit_mut::visit_expr_method_call_mut(self, call);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.add(call.path.segments.last().is_some_and(|name| is_among("concat date dec format vec", &name.ident)));
        // The arguments of `format!` and `vec!` read as those of a call or an array.
        let tokens = &call.tokens;
        let arguments = syn::parse2(quote::quote!([#tokens]));
        arguments.into_iter().for_each(|mut arguments| self.visit_expr_mut(&mut arguments));
    }
}

fn is_plain(function: &syn::Path) -> bool {
    let mut names = function.segments.iter().rev().map(|segment| &segment.ident);
    let is_clock = names.next().is_some_and(|name| name == "now");
    is_capitalized(function) || !is_clock && names.next().is_some_and(|owner| is_among(PLAIN_TYPES, owner))
}
