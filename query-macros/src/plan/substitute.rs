//! Writes an expression over other values.

use std::collections::BTreeMap;
use std::rc::Rc;

use proc_macro2::{Ident, TokenStream, TokenTree};

use super::{Expr, Form, Inlined, Value, ValueId, Values};
use crate::tokens::marks::regrouped;

/// Gives what stands for a value, which must have the same type.
pub type Replace<'a> = &'a mut dyn FnMut(&mut Values, ValueId) -> Option<ValueId>;

impl Values {
    /// `None` if the expression depends on a value that has no replacement.
    pub fn substitute(&mut self, expr: &Expr, replace: Replace<'_>) -> Option<Expr> {
        let pairs = expr.values.iter().map(|&old| Some((old, self.replacement(old, replace)?)));
        let map: BTreeMap<_, _> = pairs.collect::<Option<_>>()?;
        let risk = map.values().map(|&new| self.name(new).risk).fold(expr.risk, Ord::max);
        Some(Expr { risk, ..expr.renamed(&map) })
    }

    fn replacement(&mut self, old: ValueId, replace: Replace<'_>) -> Option<ValueId> {
        if let Some(new) = replace(self, old) {
            return Some(new);
        }
        let new = match &self[old] {
            Value::Hint => return Some(old),
            Value::View(expr) => Value::View(self.substitute(&expr.clone(), replace)?),
            Value::Computed(expr) => Value::Computed(self.substitute(&expr.clone(), replace)?),
            &Value::Nullable { marker, value } => {
                Value::Nullable { marker: self.replacement(marker, replace)?, value: self.replacement(value, replace)? }
            }
            _ => return None,
        };
        Some(self.derived(new, old))
    }
}

impl Expr {
    /// With each of these values in place of its key.
    pub fn renamed(&self, map: &BTreeMap<ValueId, ValueId>) -> Self {
        let (new, mut form) = (|old: &ValueId| *map.get(old).unwrap_or(old), self.form.clone());
        if let Form::Value(value)
        | Form::Known(value)
        | Form::Leaf(value)
        | Form::Scalar(value)
        | Form::Same(value)
        | Form::Like { value, .. } = &mut form
        {
            *value = new(value);
        }
        if let Some(sides) = form.sides() {
            *sides = Rc::new(sides.each_ref().map(|side| side.renamed(map)));
        }
        let names = map.iter().flat_map(|(old, new)| [(old.name(), new.name()), (old.reader(), new.reader())]);
        let body = rename(self.body.clone(), &Vec::from_iter(names));
        Self {
            body: Inlined::replace_all(body, &mut |inlined| Inlined { memo: new(&inlined.memo), ..inlined }.marked()),
            values: self.values.iter().map(new).collect(),
            required: self.required.iter().map(new).collect(),
            form,
            ..self.clone()
        }
    }
}

fn rename(tokens: TokenStream, names: &[(Ident, Ident)]) -> TokenStream {
    let renamed = |token| match token {
        TokenTree::Group(group) => regrouped(&group, rename(group.stream(), names)),
        TokenTree::Ident(name) if let Some((_, new)) = names.iter().find(|(old, _)| *old == name) => {
            Ident::new(&new.to_string(), name.span()).into()
        }
        other => other,
    };
    tokens.into_iter().map(renamed).collect()
}
