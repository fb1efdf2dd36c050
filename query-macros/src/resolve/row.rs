//! What a name stands for: one value, or a structure of them that is put together only if needed.

use proc_macro2::{Ident, Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Member, Result};

use super::{Purpose, Resolver};
use crate::plan::{Access, Expr, Form, Slot, Step, Value, ValueId};
use crate::tokens::code::{local, seen};
use crate::tokens::structs::{anonymous_declaration, struct_module};
use crate::tokens::text::{list, text};

#[derive(Clone)]
pub enum Row {
    Value(ValueId),
    Source {
        slot: Slot,
        alias: String,
        span: Span,
    },
    Tuple(Vec<Row>),
    /// Anonymous without a `path`.
    Record {
        path: Option<syn::Path>,
        fields: Vec<Field>,
    },
    /// Missing where the id in `marker` is zero.
    Outer {
        marker: Marker,
        row: Box<Row>,
    },
}

/// Says whether one side of a join is there.
#[derive(Clone, Copy)]
pub struct Marker {
    pub id: ValueId,
    pub slot: Slot,
    /// The first slot of that side. Those before it belong to an outer query.
    pub since: Slot,
}

#[derive(Clone)]
pub struct Field {
    pub name: Ident,
    pub row: Row,
    /// The expression in the user's struct literal, where its type is still open.
    pub open: Option<Expr>,
}

impl Row {
    pub fn outer(self, marker: Marker) -> Self {
        match self {
            // A join that finds no match zeroes the markers of the joins inside it.
            Self::Outer { marker: inner, .. } if inner.slot >= marker.since => self,
            row => Self::Outer { marker, row: Box::new(row) },
        }
    }

    /// The same structure with each of its columns replaced.
    pub fn map_columns(&self, replace: &mut dyn FnMut(&Self) -> Result<Self>) -> Result<Self> {
        match self.spread() {
            Self::Tuple(rows) => {
                rows.iter().map(|row| row.map_columns(replace)).collect::<Result<_>>().map(Self::Tuple)
            }
            Self::Record { path, fields } => {
                let field = |field: &Field| Ok(Field::new(&field.name, field.row.map_columns(replace)?));
                Ok(Self::Record { path, fields: fields.iter().map(field).collect::<Result<_>>()? })
            }
            column => replace(&column),
        }
    }

    pub fn columns(&self) -> Vec<Self> {
        let mut columns = Vec::new();
        let _ = self.map_columns(&mut |column| Ok((columns.push(column.clone()), column.clone()).1));
        columns
    }

    /// An outer-joined anonymous row is a row of `Option`s.
    pub fn spread(&self) -> Self {
        let Self::Outer { marker, row } = self else { return self.clone() };
        let Self::Record { path: None, fields } = &**row else { return self.clone() };
        let fields = fields.iter().map(|field| Field::new(&field.name, field.row.clone().outer(*marker))).collect();
        Self::Record { path: None, fields }
    }
}

impl Field {
    pub fn new(name: &Ident, row: Row) -> Self {
        Self { name: name.clone(), row, open: None }
    }
}

impl Resolver {
    pub fn marker(&mut self, slot: Slot, since: Slot) -> Marker {
        Marker { id: self.values().add(Value::Id(slot), "matched", Span::call_site()), slot, since }
    }

    pub fn column(&mut self, slot: Slot, member: Member, text: String) -> Row {
        let span = member.span();
        Row::Value(self.values().add(Value::Column { slot, access: Access::Field(member) }, text, span))
    }

    pub fn member(&mut self, row: &Row, member: &Member) -> Result<Row> {
        if let (&Row::Value(outer), Member::Named(name)) = (row, member)
            && let Some((slot, mut path)) = self.path_of(outer)
        {
            path.push(Step::field(name));
            let text = format!("{}.{name}", self.values().text(outer));
            return Ok(Row::Value(self.leaf(outer, slot, path, text)));
        }
        self.plain_member(row, member)
    }

    fn plain_member(&mut self, row: &Row, member: &Member) -> Result<Row> {
        let name = text(member);
        Ok(match (row, member) {
            (Row::Source { slot, alias, .. }, _) => self.column(*slot, member.clone(), format!("{alias}.{name}")),
            (Row::Outer { marker, row }, _) => self.plain_member(row, member)?.outer(*marker),
            (Row::Tuple(rows), Member::Unnamed(index)) if (index.index as usize) < rows.len() => {
                rows[index.index as usize].clone()
            }
            (Row::Tuple(rows), _) => refuse!(member, "no field `{name}` in a tuple of {}", rows.len()),
            (Row::Record { fields, .. }, _) => match fields.iter().find(|field| field.name == name) {
                Some(field) => field.row.clone(),
                None => refuse!(
                    member,
                    "no column `{name}`: these rows have {}",
                    list(fields, |field| format!("`{}`", field.name))
                ),
            },
            (Row::Value(base), _) => {
                let (span, base) = (member.span(), self.values().name(*base));
                let (code, text) = (base.code(), format!("{}.{name}", base.text));
                let view = Expr::derived(seen(span, &code_at!(span=> &#code.#member)), &text, &[&base]);
                Row::Value(self.values().add(Value::View(view), text, span))
            }
        })
    }

    /// The row as one value, as an expression sees it.
    pub fn whole(&mut self, row: &Row, span: Span) -> ValueId {
        match &row.spread() {
            Row::Value(value) => *value,
            Row::Source { slot, alias, .. } => {
                self.values().add(Value::Column { slot: *slot, access: Access::Whole }, alias, span)
            }
            Row::Outer { marker, row } => {
                let value =
                    if matches!(**row, Row::Tuple(_)) { self.owned_value(row, span) } else { self.whole(row, span) };
                let text = self.values().text(value).to_owned();
                self.values().add(Value::Nullable { marker: marker.id, value }, text, span)
            }
            Row::Tuple(rows) => {
                let parts: Vec<_> = rows.iter().map(|row| self.named(row, span)).collect();
                self.values().computed(tuple(&parts))
            }
            Row::Record { .. } => self.owned_value(row, span),
        }
    }

    fn owned_value(&mut self, row: &Row, span: Span) -> ValueId {
        let owned = self.owned(row, span);
        self.values().computed(owned)
    }

    pub fn named(&mut self, row: &Row, span: Span) -> Expr {
        let value = self.whole(row, span);
        self.values().name_at(value, span)
    }

    pub fn inlined(&mut self, row: &Row, span: Span) -> Expr {
        let value = self.whole(row, span);
        let inlined = self.values().inline(value);
        if inlined.value().is_some() { self.values().name_at(value, span) } else { inlined }
    }

    /// As [`Self::inlined`], for code that marks the value itself.
    pub fn inlined_unmarked(&mut self, row: &Row, span: Span) -> (ValueId, Expr) {
        let value = self.whole(row, span);
        let inlined = self.values().inline_unmarked(value);
        (value, if inlined.value().is_some() { self.values().name_at(value, span) } else { inlined })
    }

    /// The row as a result holds it.
    pub fn owned(&mut self, row: &Row, span: Span) -> Expr {
        match &row.spread() {
            Row::Source { slot, alias, .. } => {
                let value = self.values().add(Value::Column { slot: *slot, access: Access::Reader }, alias, span);
                let reader = value.reader();
                Expr::derived(
                    code_at!(span=> __pw::moved(#reader.get(__i)).own()),
                    alias,
                    &[&self.values().name(value)],
                )
            }
            Row::Outer { marker, row } if matches!(**row, Row::Source { .. }) => {
                let (marker, present) = (self.values().name(marker.id), self.owned(row, span));
                let (id, lifted) = (marker.code(), present.lifted());
                Expr::derived(code!(if #id == 0 { __pw::None } else { #lifted }), &present.text, &[&present, &marker])
            }
            Row::Tuple(rows) => tuple(&rows.iter().map(|row| self.owned(row, span)).collect::<Vec<_>>()),
            Row::Record { path: Some(path), fields } => self.user_struct(path, fields, None),
            Row::Record { path: None, fields } => self.anonymous_struct(fields),
            Row::Value(_) | Row::Outer { .. } => {
                let (id, value) = (self.whole(row, span), self.inlined(row, span));
                if self.program.values.is_lent(id) {
                    return value;
                }
                let code = value.code();
                // The type of a bare `None` comes from elsewhere, so no method can be chosen by it.
                let is_none = value.written.as_ref().is_some_and(|written| written.is_word("None"));
                let owned = if is_none { code } else { code_at!(value.span=> __pw::moved(#code).own()) };
                Expr { form: Form::Same(id), ..Expr::derived(owned, &value.text, &[&value]) }
            }
        }
    }

    pub fn user_struct(&mut self, path: &syn::Path, fields: &[Field], rest: Option<Expr>) -> Expr {
        let (mut parts, mut codes) = (Vec::new(), Vec::new());
        for Field { name, row, open } in fields {
            let (value, part) = match row {
                Row::Value(_) => {
                    let (value, inlined) = self.inlined_unmarked(row, name.span());
                    (Some(value), open.clone().unwrap_or(inlined))
                }
                _ => (None, self.owned(row, name.span())),
            };
            let marked = |fit| value.into_iter().fold(fit, |fit, value| self.program.values.marked(value, false, fit));
            let code = fitted(&part.code(), part.span, marked);
            codes.push(code!(#name: #code));
            parts.push(part);
        }
        codes.extend(rest.iter().map(Expr::code).map(|rest| code!(..#rest)));
        parts.extend(rest);
        let text = format!("{} {{ {} }}", text(path), list(fields, |field| field.name.to_string()));
        Expr::derived(code!(#path { #(#codes),* }), text, &Vec::from_iter(&parts))
    }

    fn anonymous_struct(&mut self, fields: &[Field]) -> Expr {
        let parts: Vec<_> = fields.iter().map(|field| self.owned(&field.row, field.name.span())).collect();
        let (codes, names) =
            (parts.iter().map(Expr::code), Vec::from_iter(fields.iter().map(|field| field.name.clone())));
        let cells = Vec::from_iter((0..fields.len()).map(|n| local("cell", n)));
        let row = if self.purpose == Purpose::Ordinary {
            let declaration = anonymous_declaration(&names);
            code!(__pw::anonymous_row!(#declaration); Row)
        } else {
            let module = struct_module(&names);
            if !self.program.structs.iter().any(|known| struct_module(known) == module) {
                self.program.structs.push(names.clone());
            }
            code!(#module::Row)
        };
        // The user's expressions stay outside the block, in which `Row` is our struct.
        let code = code!(match (#(#codes,)*) { (#(#cells,)*) => { #row { #(#names: #cells),* } } });
        Expr::derived(code, list(&names, ToString::to_string), &Vec::from_iter(&parts))
    }
}

fn tuple(parts: &[Expr]) -> Expr {
    let codes = parts.iter().map(Expr::code);
    Expr::derived(code!((#(#codes,)*)), format!("({})", list(parts, |part| part.text.clone())), &Vec::from_iter(parts))
}

/// The value as it is if the field that it is for has its type, and otherwise owned.
pub fn fitted(value: &TokenStream, span: Span, wrap: impl FnOnce(TokenStream) -> TokenStream) -> TokenStream {
    let fit = wrap(code_at!(span=> __pw::fitted(#value, __target).fit()));
    code_at!(span=> {
        let __target = __pw::Target::UNKNOWN;
        if false { __target.witness() } else { #fit }
    })
}
