//! An expression: the Rust that computes it, and what the planner knows about that Rust.

use std::collections::BTreeSet;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use syn::Lifetime;

use super::ValueId;
use crate::tokens::shape::Shape;

#[derive(Clone)]
pub struct Expr {
    /// With a `label`, this breaks to it when a `?` meets `None`.
    pub body: TokenStream,
    pub label: Option<Lifetime>,
    pub text: String,
    /// None for code of our own.
    pub written: Option<Rc<Shape>>,
    /// Where an error about its type points.
    pub span: Span,
    /// The values that the body names.
    pub values: BTreeSet<ValueId>,
    /// Those of them without which it is unknown, since a `?` follows them.
    pub required: BTreeSet<ValueId>,
    /// Those of its values included.
    pub risk: Risk,
    pub form: Form,
    /// Whether the planner has inferred it, so that the user expects no such condition to be a key, and no such key to fail.
    pub is_implied: bool,
}

pub type Identity = (BTreeSet<ValueId>, Rc<Shape>);

/// What keeps an expression from moving freely, which mostly is that it can fail.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    #[default]
    None,
    /// Only a part that names no column.
    Constant,
    Row,
    /// An `unsafe` block, whose failure cannot be caught. It runs only for rows that Rust would run it for.
    Unsafe,
    /// An `each`, which also runs anew for every one of those rows.
    Each,
}

/// The structure that rewrites look for.
#[derive(Clone)]
pub enum Form {
    Other,
    Value(ValueId),
    /// A value with a `?` after it.
    Known(ValueId),
    /// A leaf, if it is known, or with the ids of the items in its path.
    Leaf(ValueId),
    /// A scalar subquery's value, with or without a `?`, after the check for a second row.
    Scalar(ValueId),
    /// That value in another form: owned, or as it would be read back.
    Same(ValueId),
    /// Whether a value is `like` this constant of the program, or is not.
    Like {
        value: ValueId,
        pattern: usize,
        is_negated: bool,
    },
    Minus(Rc<[Expr; 2]>),
    Unequal(Rc<[Expr; 2]>),
    And(Rc<[Expr; 2]>),
    Or(Rc<[Expr; 2]>),
    Equal(Equality, Rc<[Expr; 2]>),
    /// The first is less than the second, or also equal if `inclusive`.
    Less {
        inclusive: bool,
        sides: Rc<[Expr; 2]>,
    },
}

impl Form {
    pub fn sides(&mut self) -> Option<&mut Rc<[Expr; 2]>> {
        match self {
            Self::Minus(sides) | Self::Unequal(sides) | Self::And(sides) | Self::Or(sides) => Some(sides),
            Self::Equal(_, sides) | Self::Less { sides, .. } => Some(sides),
            Self::Other | Self::Value(_) | Self::Known(_) | Self::Scalar(_) | Self::Same(_) => None,
            Self::Leaf(_) | Self::Like { .. } => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Equality {
    /// `==` in `on`: `None` matches nothing, and NaN matches NaN.
    Key,
    /// `None` matches `None`.
    SameAs,
    /// Rust's `==`: NaN matches nothing.
    Rust,
}

impl Expr {
    /// Code of our own around some expressions, which adds no way to fail.
    pub fn derived(body: TokenStream, text: impl Into<String>, parts: &[&Self]) -> Self {
        Self {
            body,
            label: None,
            text: text.into(),
            written: None,
            span: parts.first().map_or_else(Span::call_site, |part| part.span),
            values: parts.iter().flat_map(|part| &part.values).copied().collect(),
            required: BTreeSet::new(),
            risk: parts.iter().map(|part| part.risk).max().unwrap_or_default(),
            form: Form::Other,
            is_implied: false,
        }
    }

    /// The expression as an operand. It is an `Option` if it has a `?`.
    pub fn code(&self) -> TokenStream {
        let body = &self.body;
        match (&self.label, &self.form) {
            (Some(label), _) => code_at!(self.span=> (#label: { __pw::moved(#body).lift() })),
            (None, Form::Value(_)) => body.clone(),
            (None, _) => code_at!(self.span=> (#body)),
        }
    }

    /// The expression as an `Option`.
    pub fn lifted(&self) -> TokenStream {
        let code = self.code();
        if self.label.is_some() { code } else { code_at!(self.span=> __pw::moved(#code).lift()) }
    }

    /// The expression as a `bool`, which is false if it is unknown.
    pub fn holds(&self) -> TokenStream {
        let code = self.code();
        code_at!(self.span=> __pw::rules::Condition::holds(#code))
    }

    /// The value without its `Option` and its reference, for the runtime to choose a method by its type.
    pub fn peeled(&self) -> TokenStream {
        let code = self.code();
        code_at!(self.span=> __pw::probe(&#code).peel())
    }

    /// Whether it may need what it is compared with to learn its type. It errs towards yes.
    pub fn has_open_type(&self) -> bool {
        let is_open = |word: &str, arguments: Option<&Shape>| match arguments {
            Some(arguments) if word.ends_with("new") => arguments.is_empty(),
            Some(_) => ["as_ref", "collect", "default", "into", "parse", "product", "sum"]
                .iter()
                .any(|end| word.ends_with(end)),
            None => word == "None",
        };
        self.written.as_ref().is_some_and(|written| written.has_token(&is_open))
    }

    /// Equal for expressions that give the same value, unless they are pinned.
    pub fn identity(&self) -> Identity {
        let shape = match &self.written {
            _ if self.value().is_some() => Rc::default(),
            Some(written) => Rc::clone(written),
            None => Rc::new(Shape::of(&self.body)),
        };
        (self.values.clone(), shape)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.values == other.values && self.identity() == other.identity()
    }

    /// Whether it must stay exactly where it was written.
    pub fn is_pinned(&self) -> bool {
        self.risk >= Risk::Unsafe
    }

    pub fn value(&self) -> Option<ValueId> {
        if let Form::Value(value) = self.form { Some(value) } else { None }
    }

    /// The value that it is, with or without a `?`.
    pub fn operand(&self) -> Option<ValueId> {
        if let Form::Value(value) | Form::Known(value) = self.form { Some(value) } else { None }
    }

    /// As [`Self::is_same`], for keys under which `None` matches nothing.
    pub fn is_same_key(&self, other: &Self) -> bool {
        self.operand().is_some() && self.operand() == other.operand() || self.is_same(other)
    }

    /// The condition that holds if all of these do.
    pub fn all(conditions: &[Self]) -> Self {
        let both = |first: Self, second: Self| {
            let (codes, text) =
                ([first.holds(), second.holds()], format!("{} && {}", first.operand_text(), second.operand_text()));
            let both = Self::derived(code!(#(#codes)&&*), text, &[&first, &second]);
            Self { form: Form::And(Rc::new([first, second])), ..both }
        };
        conditions.iter().cloned().reduce(both).unwrap_or_else(|| Self::derived(code!(true), "true", &[]))
    }

    /// The condition that holds if one of these does.
    pub fn any(conditions: &[Self]) -> Self {
        let either = |first: Self, second: Self| {
            let (codes, text) = ([first.holds(), second.holds()], format!("{} || {}", first.text, second.text));
            let either = Self::derived(code!(#(#codes)||*), text, &[&first, &second]);
            Self { form: Form::Or(Rc::new([first, second])), ..either }
        };
        conditions.iter().cloned().reduce(either).unwrap_or_else(|| Self::derived(code!(false), "false", &[]))
    }

    /// A condition that holds wherever this one does, made of what `keep` gives for its parts.
    pub fn weakened(&self, keep: &mut dyn FnMut(&Self) -> Option<Self>) -> Option<Self> {
        let mut parts = Vec::new();
        let mut add = |part: Self| {
            let is_new = !parts.iter().any(|known| part.is_same(known));
            parts.extend(is_new.then_some(part));
        };
        match self.form {
            _ if let Some(whole) = keep(self) => Some(whole),
            Form::And(_) => {
                self.conjuncts().into_iter().filter_map(|part| part.weakened(keep)).for_each(add);
                (!parts.is_empty()).then(|| Self::all(&parts))
            }
            Form::Or(_) => {
                self.disjuncts().into_iter().try_for_each(|arm| arm.weakened(keep).map(&mut add))?;
                Some(Self::any(&parts))
            }
            _ => None,
        }
    }

    fn operand_text(&self) -> String {
        if matches!(self.form, Form::Or(_)) { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn conjuncts(&self) -> Vec<&Self> {
        if let Form::And(sides) = &self.form { sides.iter().flat_map(Self::conjuncts).collect() } else { vec![self] }
    }

    pub fn disjuncts(&self) -> Vec<&Self> {
        if let Form::Or(sides) = &self.form { sides.iter().flat_map(Self::disjuncts).collect() } else { vec![self] }
    }
}
