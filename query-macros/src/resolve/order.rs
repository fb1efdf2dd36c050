//! `order by`, `offset` and `limit`.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::Result;

use super::Resolver;
use super::expr::Lowering;
use super::select::Naming;
use crate::parse::syntax;
use crate::parse::syntax::{OrderArm, OrderItem};
use crate::plan::{Bound, Expr, Numbering, Op, SortKey};
use crate::tokens::code::{at, last_span};
use crate::tokens::marks::is_word;
use crate::tokens::text::text;

impl Resolver {
    pub fn order(&mut self, items: &[OrderItem]) -> Result<()> {
        let keys = self.sort_keys(items)?;
        self.level.plan.push(Op::Sort { keys, bounds: Vec::new() });
        Ok(())
    }

    pub fn offset(&mut self, rows: &syn::Expr, clause: &TokenStream) -> Result<()> {
        let first = |clause: &TokenStream| clause.clone().into_iter().next();
        if is_word(first(&self.level.last_clause).as_ref(), "limit") && matches!(self.level.plan.op, Op::Limit(_)) {
            let warning = first(clause).map(|word| Ident::new("OFFSET_AFTER_LIMIT", at(word.span())));
            self.program.warnings.extend(warning);
        }
        let bound = Bound::Offset(self.parameter(rows, "`offset`")?);
        self.level.plan.push(Op::Limit(vec![bound]));
        Ok(())
    }

    pub fn limit(&mut self, count: &syn::Expr, per: &[syn::Expr]) -> Result<()> {
        let bounds = vec![Bound::Limit(self.parameter(count, "`limit`")?)];
        let op = match self.keys(per)? {
            keys if keys.is_empty() => Op::Limit(bounds),
            keys => Op::LimitPer { classes: Numbering::new(keys, self.values()), order: Vec::new(), bounds },
        };
        self.level.plan.push(op);
        Ok(())
    }

    /// One expression for each column of the items.
    pub fn keys(&mut self, items: &[syn::Expr]) -> Result<Vec<Expr>> {
        let mut keys = Vec::new();
        for item in items {
            keys.extend(
                self.item(item, Naming::Unnamed)?.columns().iter().map(|column| self.inlined(column, last_span(item))),
            );
        }
        Ok(keys)
    }

    pub fn sort_keys(&mut self, items: &[OrderItem]) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for item in items {
            match item {
                OrderItem::Key(key) => keys.extend(self.sort_key(key)?),
                OrderItem::Match { scrutinee, arms, plain } => {
                    let guards = arms.iter().filter_map(|arm| arm.guard.as_ref());
                    if !guards.chain([scrutinee]).any(|expr| Lowering::new(self).varies(expr.to_token_stream())) {
                        keys.extend(self.chosen_keys(scrutinee, arms)?);
                    } else if let Some(key) = plain {
                        keys.extend(self.sort_key(key)?);
                    } else {
                        refuse!(scrutinee, "a `match` that picks a sort key cannot depend on a column");
                    }
                }
            }
        }
        Ok(keys)
    }

    fn sort_key(&mut self, key: &syntax::SortKey) -> Result<Vec<SortKey>> {
        let values = self.keys(std::slice::from_ref(&key.value))?;
        Ok(values
            .into_iter()
            .map(|value| SortKey { value, descending: key.descending, none_first: key.none_first })
            .collect())
    }

    /// The keys of all arms, each missing unless its arm is chosen, so the code is linear in the arms.
    fn chosen_keys(&mut self, scrutinee: &syn::Expr, arms: &[OrderArm]) -> Result<Vec<SortKey>> {
        let head = |OrderArm { pattern, guard, .. }: &OrderArm| {
            let guard = guard.iter();
            code!(#pattern #(if #guard)*)
        };
        let (heads, numbers) = (arms.iter().map(head), 0..arms.len());
        let chosen = Lowering::new(self).constant(lenient(&code!(match #scrutinee { #(#heads => #numbers),* })));
        let mut keys = Vec::new();
        for (number, arm) in arms.iter().enumerate() {
            for key in &arm.keys {
                let elements = match super::bare(&key.value) {
                    syn::Expr::Tuple(tuple) => tuple.elems.iter().collect(),
                    other => vec![other],
                };
                for element in elements {
                    let value = Lowering::new(self).under(&arm.pattern).item(element)?;
                    let (head, lifted) = (head(arm), value.lifted());
                    let own = code!(match #scrutinee { #head => #lifted, _ => __pw::None });
                    let code = lenient(&code!(if #chosen == #number { #own } else { __pw::None }));
                    let mut value = Expr::derived(code, format!("{} if {}", value.text, text(&arm.pattern)), &[&value]);
                    value.risk = value.risk.max(crate::plan::Risk::Constant);
                    if value.risk == crate::plan::Risk::Each {
                        let once = self.computed(value, true);
                        value = self.values().inline(once);
                    }
                    keys.push(SortKey { value, descending: key.descending, none_first: key.none_first });
                }
            }
        }
        Ok(keys)
    }
}

/// Each copy of a `match` uses only some of its patterns and their variables.
fn lenient(code: &TokenStream) -> TokenStream {
    code!({
        #[allow(unused_variables, unreachable_patterns)]
        let __chosen = #code;
        __chosen
    })
}
