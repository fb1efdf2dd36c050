//! The conditions of a filter.

use proc_macro2::{Ident, TokenStream};

use super::kernel::Body;
use super::{Emitter, Symbol};
use crate::plan::{Access, Condition, Expr, Form, Risk, Value};
use crate::tokens::code::local;

impl Emitter<'_> {
    /// Comparisons on one source also get a kernel together. It takes their place if they read plain fields of
    /// structs, where a pass for each would cost more than it spares.
    pub(super) fn conditions(&mut self, conditions: &[Condition]) -> Vec<TokenStream> {
        let (values, mut codes) =
            (&self.program.values, Vec::from_iter(conditions.iter().map(|test| self.condition(test))));
        let mut fused = Vec::from_iter((0..conditions.len()).filter(|&index| self.is_comparison(&conditions[index])));
        let slots = |index: usize| values.slots([conditions[index].expr()]);
        let first = fused.first().map(|&first| slots(first));
        fused.retain(|&index| Some(slots(index)) == first);
        if fused.len() < 2 {
            return codes;
        }
        let parts = Vec::from_iter(fused.iter().flat_map(|&index| conditions[index].expr().conjuncts()));
        let holds = parts.iter().map(|part| part.holds());
        let text = Vec::from_iter(fused.iter().map(|&index| &*conditions[index].expr().text)).join(", ");
        let all = Expr::derived(code!(#(#holds)&*), text, &parts);
        let fields = Vec::from_iter(all.values.iter().map(|&column| self.field(column)));
        let is_fused = self.declare("is_fused", &code!(#(__pw::probe(&#fields).is_in_row())&*));
        fused.into_iter().for_each(|index| codes[index].extend(code!(.unless(#is_fused))));
        let all = self.predicate(&all, Risk::None);
        codes.push(code!(#all.unless(!#is_fused)));
        codes
    }

    /// Whether it only compares fields with each other and with constants.
    fn is_comparison(&self, condition: &Condition) -> bool {
        let is_operand = |side: &Expr| match side.form {
            Form::Value(value) | Form::Known(value) => {
                matches!(self.program.values[value], Value::Column { access: Access::Field(_), .. })
            }
            _ => side.values.is_empty(),
        };
        let compares = |part: &Expr| match &part.form {
            Form::Less { sides, .. } | Form::Equal(_, sides) | Form::Unequal(sides) => sides.iter().all(is_operand),
            _ => is_operand(part),
        };
        matches!(condition, Condition::Test(test)
            if test.risk == Risk::None && !test.values.is_empty() && test.conjuncts().into_iter().all(compares))
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> TokenStream {
        match condition {
            Condition::Test(test) => {
                let predicate = self.predicate(test, Risk::None);
                code!(#predicate)
            }
            Condition::Early(number, test) | Condition::Late(number, test) => {
                let predicate = if self.stages.is_empty() {
                    self.once(Symbol::Predicate(*number), |emitter| emitter.predicate(test, Risk::Constant))
                } else {
                    let (own, deferral) = (self.predicate(test, Risk::Constant), local("deferral", *number));
                    self.declare("predicate", &code!(#own.sharing(&#deferral)))
                };
                if matches!(condition, Condition::Early(..)) {
                    code!(#predicate.early())
                } else {
                    code!(#predicate.late())
                }
            }
            Condition::Member { of, part, value, equality, .. } => {
                let breaker = self.graph.owners[of];
                let (keys, value) = (self.breaker(breaker), self.lookup(breaker, *part, value, *equality));
                code!(#keys.filter(#part, &#value))
            }
        }
    }

    /// A scan may want it too.
    pub(super) fn test_kernel(&mut self, test: &Expr) -> Ident {
        let holds = test.holds();
        let body =
            Body { before: code!(let __out = &mut __out[..__len];), ..Body::per_row(code!(__out[__i] = #holds;)) };
        self.kernel(&code!(predicate_kernel), [test], body)
    }

    pub(super) fn predicate(&mut self, test: &Expr, tolerated: Risk) -> Ident {
        let known = self.declared.get(&Symbol::Test(std::ptr::from_ref(test).addr())).cloned();
        let (kernel, codes) = (known.unwrap_or_else(|| self.test_kernel(test)), self.codes(test, tolerated, true));
        let (text, search) = (&test.text, self.search(test));
        self.declare("predicate", &code!(__pw::Predicate::new(&#kernel, #codes, #text) #search))
    }

    fn search(&mut self, test: &Expr) -> Option<TokenStream> {
        let Form::Like { value, pattern, is_negated } = test.form else { return None };
        matches!(self.program.values[value], Value::Column { access: Access::Field(_), .. }).then_some(())?;
        let (field, pattern) = (self.field(value), local("constant", pattern));
        Some(code!(.searching(__pw::probe(&#field).export(__pw::None), &#pattern, #is_negated)))
    }
}
