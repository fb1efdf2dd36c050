//! Lets a scan test its first filter's comparisons on the least and greatest value of a column, or in its index.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;

use super::kernel::Body;
use super::{Emitter, Symbol};
use crate::pipelines::Pipeline;
use crate::plan::{Access, Equality, Expr, Form, Risk, Value, ValueId};

impl Emitter<'_> {
    pub(super) fn pruned(&mut self, rows: &Ident, pipeline: &Pipeline<'_>) -> Ident {
        let mut scan = code!(#rows.pruned());
        // The rows that a later condition rejects must still reach an `each`.
        let (values, tests) = (&self.program.values, self.graph.first_tests(pipeline).flat_map(Expr::conjuncts));
        for conjunct in tests.take_while(|test| !values.has_pinned(test)) {
            scan.extend(self.by_constant(conjunct));
        }
        for (position, test) in self.graph.first_tests(pipeline).take_while(|test| !values.has_pinned(test)).enumerate()
        {
            // Only the first is sure to be reached.
            let may_go_ahead = position == 0 || test.risk <= Risk::Constant;
            scan.extend(may_go_ahead.then(|| self.by_test(test)).flatten());
        }
        scan.extend(self.by_probe_keys(pipeline));
        self.declare("scan", &scan)
    }

    /// The path of a file may give the fields that a condition reads, and then the condition can skip the file.
    fn by_test(&mut self, test: &Expr) -> Option<TokenStream> {
        let (program, mut names) = (self.program, Vec::new());
        for id in program.values.closure(test.values.iter().copied()) {
            match &program.values[id] {
                Value::Column { slot, access: Access::Field(syn::Member::Named(name)) }
                    if program.source_slots.contains(slot) =>
                {
                    names.push(name.unraw().to_string());
                }
                Value::View(_) | Value::Computed(_) => {}
                _ => return None,
            }
        }
        (!names.is_empty()).then_some(())?;
        let kernel = self.once(Symbol::Test(std::ptr::from_ref(test).addr()), |emitter| emitter.test_kernel(test));
        Some(code!(.__by_test(&[#(#names),*], &#kernel)))
    }

    fn leaf_column(&self, expr: &Expr) -> Option<ValueId> {
        let value = if let Form::Leaf(value) = expr.form { value } else { expr.operand()? };
        matches!(self.program.values[value], Value::Column { access: Access::Leaf(_), .. }).then_some(value)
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
        let leaf = self.leaf_column(column);
        let value = self.plain_column(column).or(leaf).filter(|_| constant.values.is_empty())?;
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
        let after = if is_open || leaf.is_some() { TokenStream::new() } else { seek };
        let body = Body { after, ..Body::per_row(code!(__out.passes[__i] = #may_pass;)) };
        let kernel = self.kernel(&code!(bounds_kernel), [conjunct], body);
        let by = match leaf {
            Some(_) => code!(__by_leaf),
            None if is_whole => code!(by_whole),
            None => code!(by),
        };
        Some(code!(.#by(&#field, &#kernel)))
    }
}
