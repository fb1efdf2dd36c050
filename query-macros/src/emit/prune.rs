//! Lets a scan test its first filter's comparisons on the least and greatest value of a column, or in its index.

use proc_macro2::{Ident, TokenStream};

use super::Emitter;
use super::kernel::Body;
use crate::pipelines::Pipeline;
use crate::plan::{Access, Equality, Expr, Form, Value, ValueId};

impl Emitter<'_> {
    pub(super) fn pruned(&mut self, rows: &Ident, pipeline: &Pipeline<'_>) -> Ident {
        let mut scan = code!(#rows.pruned());
        // The rows that a later condition rejects must still reach an `each`.
        let (values, tests) = (&self.program.values, self.graph.first_tests(pipeline).flat_map(Expr::conjuncts));
        for conjunct in tests.take_while(|test| !values.has_pinned(test)) {
            scan.extend(self.by_constant(conjunct));
        }
        scan.extend(self.by_probe_keys(pipeline));
        self.declare("scan", &scan)
    }

    /// The column that an expression is, which is a whole row in a set.
    pub(super) fn plain_column(&self, expr: &Expr) -> Option<ValueId> {
        let value = self.program.values.underlying(expr.operand()?);
        matches!(self.program.values[value], Value::Column { access: Access::Field(_) | Access::Whole, .. })
            .then_some(value)
    }

    /// In its kernel, row zero is the least value and row one the greatest.
    fn by_constant(&mut self, conjunct: &Expr) -> Option<TokenStream> {
        let (Form::Less { sides, .. } | Form::Equal(Equality::Rust, sides)) = &conjunct.form else { return None };
        let side = sides.iter().position(|side| !side.values.is_empty())?;
        let (column, constant) = (&sides[side], &sides[1 - side]);
        let value = self.plain_column(column).filter(|_| constant.values.is_empty())?;
        let is_whole = matches!(self.program.values[value], Value::Column { access: Access::Whole, .. });
        let (holds, peeled, is_open) = (conjunct.holds(), constant.peeled(), constant.has_open_type());
        let (may_pass, comparison) = match conjunct.form {
            Form::Less { inclusive, .. } => {
                let way = if side == 0 { code!(Below) } else { code!(Above) };
                (code!(__i != #side || #holds), code!(#way { inclusive: #inclusive }))
            }
            _ if is_open => return None,
            // Only a set has a use for it, and the comparison gives the constant its type.
            _ if is_whole => (holds, code!(Equal)),
            _ => {
                let column = column.peeled();
                (code!(#column.with(#peeled).may_equal(__i == 0, &mut __out.sought)), code!(Equal))
            }
        };
        let field = self.field(value);
        // Without an index, nothing gives a literal its type.
        let seek = code!(#[allow(overflowing_literals)] if __out.seeks {
            #peeled.in_index(&#field).seek_constant(__pw::Comparison::#comparison);
        });
        let after = if is_open { TokenStream::new() } else { seek };
        let body = Body { after, ..Body::per_row(code!(__out.passes[__i] = #may_pass;)) };
        let kernel = self.kernel(&code!(bounds_kernel), [conjunct], body);
        Some(if is_whole { code!(.by_whole(&#field, &#kernel)) } else { code!(.by(&#field, &#kernel)) })
    }
}
