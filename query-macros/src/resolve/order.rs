//! `order by`, `offset` and `limit`.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::Result;

use super::Resolver;
use super::expr::Lowering;
use super::select::Naming;
use crate::parse::syntax;
use crate::parse::syntax::{OrderArm, OrderItem};
use crate::plan::{Bound, Expr, Numbering, Op, Risk, SortKey, Written};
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
        let bound = Bound::Offset(self.row_count(rows, "offset")?);
        self.level.plan.push(Op::Limit(vec![bound]));
        Ok(())
    }

    pub fn limit(&mut self, count: &syn::Expr, per: &[syn::Expr]) -> Result<()> {
        let bounds = vec![Bound::Limit(self.row_count(count, "limit")?)];
        let op = match self.keys(per)? {
            keys if keys.is_empty() => Op::Limit(bounds),
            keys => Op::LimitPer { classes: Numbering::new(keys, self.values()), order: Vec::new(), bounds },
        };
        self.level.plan.push(op);
        Ok(())
    }

    fn row_count(&mut self, rows: &syn::Expr, clause: &str) -> Result<Expr> {
        let count = self.parameter(rows, &format!("`{clause}`"))?;
        if !count.is_pinned() && !matches!(rows, syn::Expr::Lit(_)) {
            self.program.parameters.push(Written { code: count.code(), text: format!("{clause} {}", count.text) });
        }
        Ok(count)
    }

    /// The place of a constant that picks among sort keys. It is a `bool` or a `usize`.
    fn choice(&mut self, code: TokenStream, text: String) -> TokenStream {
        let place = Lowering::new(self).constant(code);
        self.program.parameters.push(Written { code: code!(usize::from(#place)), text });
        place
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
        let none_first = key.none_first;
        let Some(condition) = &key.only_if else {
            return Ok(values
                .into_iter()
                .map(|value| SortKey { value, descending: key.descending, none_first })
                .collect());
        };
        let (condition, mut keys) = (self.direction(condition)?, Vec::new());
        for (value, descending) in values.iter().flat_map(|value| [(value, false), (value, true)]) {
            let lifted = value.lifted();
            let code = code!(if #condition == #descending { #lifted } else { __pw::None });
            let text = format!("{} if so chosen", value.text);
            keys.push(SortKey { value: self.optional_key(code, text, value), descending, none_first });
        }
        Ok(keys)
    }

    /// The condition of `desc if`, which is evaluated once.
    fn direction(&mut self, condition: &syn::Expr) -> Result<TokenStream> {
        let holds = self.parameter(condition, "the condition of `desc if`")?.holds();
        Ok(self.choice(holds, format!("desc if {}", text(condition))))
    }

    /// A key whose code gives `value` only if a constant says so.
    fn optional_key(&mut self, code: TokenStream, text: String, value: &Expr) -> Expr {
        let mut key = Expr::derived(code, text, &[value]);
        key.risk = key.risk.max(Risk::Constant);
        if key.risk != Risk::Each {
            return key;
        }
        let once = self.computed(key, true);
        self.values().inline(once)
    }

    /// The keys of all arms, each missing unless its arm is chosen, so the code is linear in the arms.
    fn chosen_keys(&mut self, scrutinee: &syn::Expr, arms: &[OrderArm]) -> Result<Vec<SortKey>> {
        let head = |OrderArm { pattern, guard, .. }: &OrderArm| {
            let guard = guard.iter();
            code!(#pattern #(if #guard)*)
        };
        let (heads, numbers) = (arms.iter().map(head), 0..arms.len());
        let chosen = lenient(&code!(match #scrutinee { #(#heads => #numbers),* }));
        let chosen = self.choice(chosen, format!("order by match {}", text(scrutinee)));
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
                    if let Some(condition) =
                        key.only_if.as_ref().filter(|it| Lowering::new(self).varies(it.to_token_stream()))
                    {
                        refuse!(condition, "the condition of `desc if` cannot depend on a column");
                    }
                    let directions = if key.only_if.is_some() { &[false, true][..] } else { &[key.descending] };
                    for &descending in directions {
                        let (chosen, number) = match &key.only_if {
                            Some(condition) => {
                                let way = code!(match #scrutinee { #head => __pw::rules::Condition::holds(#condition), _ => false });
                                let way = self.choice(lenient(&way), format!("desc if {}", text(condition)));
                                (code!((#chosen, #way)), code!((#number, #descending)))
                            }
                            None => (chosen.clone(), code!(#number)),
                        };
                        let own = code!(match #scrutinee { #head => #lifted, _ => __pw::None });
                        let code = lenient(&code!(if #chosen == #number { #own } else { __pw::None }));
                        let value =
                            self.optional_key(code, format!("{} if {}", value.text, text(&arm.pattern)), &value);
                        keys.push(SortKey { value, descending, none_first: key.none_first });
                    }
                }
            }
        }
        Ok(keys)
    }
}

/// Each copy of a `match` uses only some of its patterns and their variables.
pub fn lenient(code: &TokenStream) -> TokenStream {
    code!({
        #[allow(unused_variables, unreachable_patterns)]
        let __chosen = #code;
        __chosen
    })
}
