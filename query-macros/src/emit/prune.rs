//! Lets a scan test its first filter's comparisons on the least and greatest value of a column.

use proc_macro2::{Ident, TokenStream};

use super::Emitter;
use super::kernel::Body;
use crate::pipelines::{Operator, Pipeline};
use crate::plan::{Access, Condition, Equality, Expr, Form, Value, ValueId};

impl Emitter<'_> {
    pub(super) fn pruned(&mut self, rows: &Ident, pipeline: &Pipeline<'_>) -> Ident {
        let conditions = match pipeline.operators.first().map(|&first| &self.graph.operators[first]) {
            Some(Operator::Filter(conditions)) => *conditions,
            _ => &[],
        };
        let tests =
            conditions.iter().filter(|condition| matches!(condition, Condition::Test(_) | Condition::Early(..)));
        let mut scan = code!(#rows.pruned());
        for conjunct in tests.flat_map(|test| test.expr().conjuncts()).filter(|test| !test.is_pinned()) {
            if let Some((column, may_pass)) = self.bound(conjunct) {
                let kernel = self.kernel(
                    &code!(bounds_kernel),
                    [conjunct],
                    Body::per_row(code!(__out.passes[__i] = #may_pass;)),
                );
                let field = self.field(column);
                scan.extend(code!(.by(&#field, &#kernel)));
            }
        }
        self.declare("scan", &scan)
    }

    /// Row zero is the least value, and row one the greatest.
    fn bound(&self, conjunct: &Expr) -> Option<(ValueId, TokenStream)> {
        let (Form::Less { sides, .. } | Form::Equal(Equality::Rust, sides)) = &conjunct.form else { return None };
        let side = sides.iter().position(|side| !side.values.is_empty())?;
        let (column, constant) = (&sides[side], &sides[1 - side]);
        let value = self.program.values.underlying(column.operand()?);
        if !constant.values.is_empty()
            || !matches!(self.program.values[value], Value::Column { access: Access::Field(_), .. })
        {
            return None;
        }
        if matches!(conjunct.form, Form::Less { .. }) {
            let holds = conjunct.holds();
            return Some((value, code!(__i != #side || #holds)));
        }
        let is_open = constant.has_open_type();
        let (column, constant) = (column.peeled(), constant.code());
        (!is_open).then(|| {
            (value, code!(#column.with(__pw::probe(&#constant).peel()).may_equal(__i == 0, &mut __out.sought)))
        })
    }
}
