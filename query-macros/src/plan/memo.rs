//! Values that are evaluated at most once per row.
//!
//! Whether one needs cells is known only when the plan is final. Until then, each place that writes its expression
//! out is wrapped in a marker, which the emitter replaces.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};

use super::{Slot, Slots, ValueId};
use crate::tokens::marks::regrouped;

const MARKER: &str = "__pipewright_memoized";

pub enum Memo {
    Undecided {
        /// The slots of the rows where it is written.
        row: Slots,
        /// Those that it depends on, which are all of them if it is pinned or names no column.
        reads: Slots,
        is_pinned: bool,
    },
    /// One kernel evaluates it, once per row.
    Unneeded,
    Cells(Slot),
}

/// One place that writes the expression out.
pub struct Inlined {
    pub memo: ValueId,
    /// Whether the code is the expression itself, which may borrow a temporary, or else an owned form of it.
    pub may_borrow: bool,
    pub code: TokenStream,
}

impl Inlined {
    pub fn marked(&self) -> TokenStream {
        let (marker, memo, may_borrow, code) =
            (Ident::new(MARKER, Span::call_site()), self.memo.0, self.may_borrow, &self.code);
        code!(#marker(#memo #may_borrow #code))
    }

    fn parse(marked: TokenStream) -> Option<Self> {
        let mut tokens = marked.into_iter();
        let memo = ValueId(tokens.next()?.to_string().trim_end_matches("usize").parse().ok()?);
        Some(Self { memo, may_borrow: tokens.next()?.to_string() == "true", code: tokens.collect() })
    }

    /// Replaces each marker, the innermost first.
    pub fn replace_all(tokens: TokenStream, replace: &mut dyn FnMut(Self) -> TokenStream) -> TokenStream {
        let mut out: Vec<TokenTree> = Vec::new();
        for token in tokens {
            let TokenTree::Group(group) = token else {
                out.push(token);
                continue;
            };
            let inner = Self::replace_all(group.stream(), replace);
            match out.pop_if(|last| matches!(last, TokenTree::Ident(name) if name == MARKER)) {
                Some(_) => out.extend(Self::parse(inner).map(&mut *replace).unwrap_or_default()),
                None => out.push(regrouped(&group, inner)),
            }
        }
        out.into_iter().collect()
    }

    pub fn count(tokens: &TokenStream, memo: ValueId) -> usize {
        let mut count = 0;
        Self::replace_all(tokens.clone(), &mut |inlined| (count += usize::from(inlined.memo == memo), inlined.code).1);
        count
    }
}
