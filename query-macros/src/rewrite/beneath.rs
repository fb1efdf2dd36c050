//! Carries a condition through a grouping, a union or a window, to the rows that it is made from.
//!
//! The condition itself stays above, so what goes down may be weaker.

use std::collections::BTreeSet;

use super::disjunctions::implied;
use crate::plan::{Access, Condition, Expr, Form, Op, Plan, Risk, Value, ValueId, Values, Window};
use crate::tokens::shape::Shape;

/// What the rows of one input must meet if their rows above are to meet the condition.
pub fn beneath(plan: &Plan, input: usize, condition: &Condition, values: &mut Values) -> Vec<Condition> {
    if !matches!(plan.op, Op::Group(_) | Op::Union(_) | Op::Window(_) | Op::LimitPer { .. }) {
        return Vec::new();
    }
    let keep = &mut |part: &Expr| translated(&plan.op, input, part, values);
    match condition {
        Condition::Test(test) if test.risk == Risk::None => {
            let tests = Vec::from_iter(test.weakened(keep).map(|test| Expr { is_implied: true, ..test }));
            let implied = Vec::from_iter(tests.iter().flat_map(|test| implied(test, values)));
            implied.into_iter().chain(tests).map(Condition::Test).collect()
        }
        Condition::Early(_, test) => {
            Vec::from_iter(test.weakened(keep).map(|test| Condition::Early(values.new_slot(), test)))
        }
        Condition::Member { value, .. } => {
            // A lookup takes a value in any form.
            let value = match value.operand() {
                Some(id) if value.label.is_none() || !condition.keeps_missing() => {
                    source(&plan.op, input, values.underlying(id), values)
                }
                // Keys that are equal can still give different values, as the two zeros of a float do.
                _ if matches!(plan.op, Op::Union(_)) => keep(value),
                _ => None,
            };
            Vec::from_iter(value.map(|value| condition.with_value(value)))
        }
        Condition::Test(_) | Condition::Late(..) => Vec::new(),
    }
}

/// The expression over the input that gives a value of the operator's rows.
fn source(op: &Op, input: usize, id: ValueId, values: &Values) -> Option<Expr> {
    let source = match (op, &values[id]) {
        (Op::Group(grouping), &Value::Key { slot, part }) if slot == grouping.slot => grouping.keys[part].clone(),
        (Op::Union(union), Value::Column { slot, access: Access::Field(syn::Member::Unnamed(position)) })
            if *slot == union.slot =>
        {
            let Form::Same(value) = union.columns[input][position.index as usize].form else { return None };
            match &values[value] {
                Value::Computed(literal) if literal.written.as_deref().is_some_and(Shape::is_text) => {}
                // Its owned form may be seen as another type.
                Value::Computed(_) => return None,
                _ => {}
            }
            values.name(value)
        }
        (Op::Window(Window { classes, .. }) | Op::LimitPer { classes, .. }, _) => {
            classes.keys.iter().find(|key| key.value().is_some_and(|key| values.underlying(key) == id))?.clone()
        }
        _ => return None,
    };
    (source.risk == Risk::None && !values.has_pinned(&source)).then_some(source)
}

fn translated(op: &Op, input: usize, test: &Expr, values: &mut Values) -> Option<Expr> {
    if test.values.is_empty() {
        return None;
    }
    let is_united = matches!(op, Op::Union(union) if union.columns.len() > 1);
    let mut keys = BTreeSet::new();
    let replace = &mut |values: &mut Values, id: ValueId| {
        if matches!(op, Op::Window(_) | Op::LimitPer { .. }) {
            return source(op, input, id, values).map(|_| (keys.insert(id), id).1);
        }
        let source = source(op, input, id, values)?;
        // Another input may make the column an `Option`, which only the condition can show.
        let is_optional = is_united && has_question(test, id, values);
        if is_united && !is_optional && may_take_option(test, id, values) {
            return None;
        }
        let view = stored_view(source, is_optional, id, values);
        keys.insert(view);
        Some(view)
    };
    let test = values.substitute(test, replace)?;
    let compares = |sides: &[Expr; 2]| sides.iter().all(|side| side.operand().is_some() || side.values.is_empty());
    let respects_equality = |part: &Expr| match &part.form {
        Form::Equal(_, sides) | Form::Unequal(sides) | Form::Less { sides, .. } => compares(sides),
        _ => part.values.is_empty(),
    };
    if matches!(op, Op::Union(_)) || test.conjuncts().into_iter().all(respects_equality) {
        return Some(test);
    }
    // Its arms may be carried down one by one.
    if matches!(test.form, Form::Or(_) | Form::And(_)) {
        return None;
    }
    let (keys, holds) = (Vec::from_iter(keys.into_iter().map(|key| values.name(key))), test.holds());
    let peeled = keys.iter().map(Expr::peeled);
    let parts = Vec::from_iter([&test].into_iter().chain(&keys));
    Some(Expr::derived(code!(#(!#peeled.is_plain() ||)* #holds), &test.text, &parts))
}

/// The source as the value `like` is seen above.
fn stored_view(source: Expr, is_optional: bool, like: ValueId, values: &mut Values) -> ValueId {
    let id = source.value().unwrap_or_else(|| {
        let code = source.code();
        values
            .derived(Value::Computed(Expr::derived(code!(__pw::moved(#code).detach()), &source.text, &[&source])), like)
    });
    let (name, optional) = (values.name(id), is_optional.then(|| code!(.optional())));
    let peeled = name.peeled();
    let view = Expr::derived(code!(#peeled #optional.as_stored()), &name.text, &[&name]);
    values.derived(Value::View(Expr { form: Form::Same(id), ..view }), like)
}

fn has_question(test: &Expr, id: ValueId, values: &Values) -> bool {
    test.required.iter().any(|&required| values.underlying(required) == id)
        || test.form.clone().sides().is_some_and(|sides| sides.iter().any(|side| has_question(side, id, values)))
}

/// Whether the condition could be one on an `Option`. It errs towards yes.
fn may_take_option(test: &Expr, id: ValueId, values: &Values) -> bool {
    const OF_OPTIONS: &str = "? None Some as_deref as_ref as_slice cloned copied is_none is_none_or is_some is_some_and \
        unwrap_or unwrap_or_default";
    let has_word = |written: &Shape| written.has_token(&|token, _| OF_OPTIONS.split(' ').any(|word| word == token));
    let is_indirect =
        test.values.iter().any(|&other| values.underlying(other) != id && values.closure([other]).contains(&id));
    let mut form = test.form.clone();
    is_indirect
        || match (&test.written, form.sides()) {
            (Some(written), _) => has_word(written),
            (None, Some(sides)) => sides.iter().any(|side| may_take_option(side, id, values)),
            (None, None) => test.values.iter().any(|&other| values.underlying(other) == id),
        }
}
