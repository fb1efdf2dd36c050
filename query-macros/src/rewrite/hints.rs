//! Keys for joins whose conditions are no plain equalities. Those conditions are still tested on each pair.

use proc_macro2::Span;
use syn::Lifetime;

use crate::plan::{Equality, Expr, Join, JoinKey, Op, Plan, Value, Values};

/// The words that the runtime's `Hint` gives to both sides of an equality.
pub fn hinted(key: &JoinKey, values: &mut Values) -> JoinKey {
    let hint = values.add(Value::Hint, "hint", Span::call_site());
    let (hint, label) = (values.name(hint), Lifetime::new("'__unhinted", Span::mixed_site()));
    let word = |side: &Expr, method| {
        let (name, peeled) = (hint.code(), side.peeled());
        let is_value = key.equality != Equality::Key && side.label.is_none();
        let missing = if is_value { code!(0_i64) } else { code!(break #label __pw::None) };
        let body =
            code!(match #name.#method(#peeled.hinted()) { __pw::Some(__word) => __word, __pw::None => #missing });
        let word = Expr::derived(body, &side.text, &[side, &hint]);
        Expr { label: (!is_value).then(|| label.clone()), is_implied: true, ..word }
    };
    JoinKey { probe: word(&key.probe, code!(probed)), build: word(&key.build, code!(built)), equality: Equality::Key }
}

/// Joins by each arm of an `||` in turn: both sides are repeated once per arm, and the arm's number is in the low bits of the key.
///
/// Gives the condition that stands for the `||`, and keeps a pair only for the first arm that it meets.
pub fn join_by_arms(arms: &[(&Expr, JoinKey)], join: &mut Join, sides: [&mut Plan; 2], values: &mut Values) -> Expr {
    let (count, keys) = (arms.len(), Vec::from_iter(arms.iter().map(|(_, key)| hinted(key, values))));
    let [probed, built] = sides.map(|side| {
        let slot = values.new_slot();
        side.push(Op::Repeat { slot, count: Expr::derived(code!(#count), format!("{count} arms of `||`"), &[]) });
        values.id(slot, "arm")
    });
    let chosen = |arm: &Expr, words: Vec<&Expr>| {
        let (number, numbers, codes) = (arm.code(), 0..count as u32, words.iter().map(|word| word.lifted()));
        let text = Vec::from_iter(words.iter().map(|word| &*word.text)).join(" or ");
        let word = code!(match #number { #(#numbers => #codes,)* _ => __pw::None });
        let bits = count.next_power_of_two().ilog2();
        let code = code!(__pw::Option::map(#word, |__word: i64| __word << #bits | #number as i64));
        Expr::derived(code, text, &[&words[..], &[arm]].concat())
    };
    let probe = chosen(&probed, keys.iter().map(|key| &key.probe).collect());
    let build = chosen(&built, keys.iter().map(|key| &key.build).collect());
    let (number, numbers, tests) = (built.code(), 0..count as u32, arms.iter().map(|(arm, _)| arm.holds()));
    let parts = Vec::from_iter(arms.iter().map(|(arm, _)| *arm).chain([&built]));
    let is_first =
        Expr::derived(code!(#(if #tests { #number == #numbers } else)* { false }), "the first arm that holds", &parts);
    join.keys.push(JoinKey { probe, build, equality: Equality::Key });
    is_first
}
