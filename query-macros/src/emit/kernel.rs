//! Kernels: closures that read the columns of a chunk and loop over its rows.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};

use super::exchanges::carried_name;
use super::{Emitter, Symbol};
use crate::pipelines::Breaker;
use crate::plan::{Access, Expr, Inlined, Memo, Risk, Value, ValueId, WindowFunction};
use crate::tokens::code::{local, option, propagate, seen};

/// The code around a kernel's reading. It writes to `__out`.
#[derive(Default)]
pub struct Body {
    /// Those between `__scratch` and `__out`.
    pub parameters: TokenStream,
    pub before: TokenStream,
    pub per_row: TokenStream,
    pub after: TokenStream,
}

impl Body {
    pub fn per_row(per_row: TokenStream) -> Self {
        Self { per_row, ..Self::default() }
    }
}

impl Emitter<'_> {
    /// `head` is the runtime's function that gives the closure its signature.
    pub(super) fn kernel<'e>(
        &mut self,
        head: &TokenStream,
        exprs: impl IntoIterator<Item = &'e Expr>,
        body: Body,
    ) -> Ident {
        let exprs = Vec::from_iter(exprs);
        let named: BTreeSet<_> = exprs.iter().flat_map(|expr| expr.values.iter().copied()).collect();
        // A variable that threads cannot share is reported at the closure that captures it.
        let span = if let [only] = exprs[..] { only.span } else { Span::call_site() };
        let (parameters, body) = self.closure(&named, body);
        self.declare("kernel", &code_at!(span=> __pw::#head(|#parameters| { #body })))
    }

    /// Its parameters and its statements.
    fn closure(
        &mut self,
        named: &BTreeSet<ValueId>,
        Body { parameters, before, per_row, after }: Body,
    ) -> (TokenStream, TokenStream) {
        let values = &self.program.values;
        let readers = self.readers(named);
        let lets = self.lets(named.iter().copied());
        let body = code!(
            let __len = __chunk.len();
            #before
            #readers
            let mut __i = 0;
            while __i < __len {
                #lets
                #per_row
                __i += 1;
            }
            #after
            __pw::Ok(())
        );
        let has_memo = values.closure(named.iter().copied()).iter().any(|&id| matches!(values[id], Value::Memo(_)));
        (code!(__chunk, __scratch, #parameters __out), if has_memo { self.unmarked(body) } else { body })
    }

    /// Declares what reads the stored values among these, and among those that they are computed from.
    pub(super) fn readers(&mut self, named: &BTreeSet<ValueId>) -> TokenStream {
        let (values, mut readers, mut buffers) = (&self.program.values, TokenStream::new(), Vec::new());
        for value in values.closure(named.iter().copied()) {
            self.checked.insert(value);
            let reader = value.reader();
            match values[value] {
                Value::Id(slot) => readers.extend(code!(let #reader = __chunk.ids(#slot);)),
                Value::Hint => _ = self.field(value),
                Value::Memo(_) if self.is_never_run => {}
                ref stored if stored.slot().is_some() => {
                    let (field, buffer) = (self.field(value), local("buffer", buffers.len()));
                    readers.extend(code!(let #reader = #field.read(__chunk, #buffer);));
                    buffers.push(buffer);
                }
                _ => {}
            }
        }
        code!(let [#(#buffers),*] = __scratch.buffers(); #readers)
    }

    /// An `if false` around code that names the values of this expression, for use in a kernel that does not read them.
    pub(super) fn never_run(&mut self, expr: &Expr, code: &TokenStream) -> TokenStream {
        self.is_never_run = true;
        let (readers, lets) = (self.readers(&expr.values), self.lets(expr.values.iter().copied()));
        let code =
            self.unmarked(code!(if false { let mut __scratch = __pw::Scratch::default(); #readers #lets #code }));
        self.is_never_run = false;
        code
    }

    /// Binds these values for the row in hand, after those that they are computed from.
    pub(super) fn lets(&self, named: impl IntoIterator<Item = ValueId>) -> TokenStream {
        self.program.values.bound(named).into_iter().map(|value| self.binding(value)).collect()
    }

    /// The code of the runtime's `Lazy`, if the memo has cells.
    fn lazy(&self, memo: ValueId, code: &TokenStream) -> Option<TokenStream> {
        let (values, reader) = (&self.program.values, memo.reader());
        values[memo].slot().filter(|_| !self.is_never_run)?;
        let each = values.each_of(memo).map(|_| values.text(memo));
        let portable = values.crosses(memo).then(|| match each {
            Some(_) => code_at!(values.span(memo)=> .portable()),
            None => code_at!(values.span(memo)=> .portable_if_exact()),
        });
        let each = option(each);
        Some(code_at!(values.span(memo)=>
            __pw::lazy(&#reader, __i, || __pw::Ok(#code), |__value| __pw::probe(__value).heap_bytes(), #each) #portable))
    }

    pub(super) fn unmarked(&self, code: TokenStream) -> TokenStream {
        Inlined::replace_all(code, &mut |Inlined { memo, may_borrow, code }| {
            let span = self.program.values.span(memo);
            let owned = if may_borrow { code_at!(span=> __pw::moved(#code).detach()) } else { code.clone() };
            self.lazy(memo, &owned).map_or(code, |lazy| propagate(&code_at!(span=> #lazy.owned())))
        })
    }

    fn binding(&self, id: ValueId) -> TokenStream {
        let values = &self.program.values;
        let (name, cell, span) = (id.name(), local("cell", id.0), values.span(id));
        let bound = |code, borrowed| {
            let view = seen(span, &borrowed);
            code_at!(span=> let #cell = #code; let #name = #view;)
        };
        let held = |code| bound(code, code_at!(span=> &#cell));
        match &values[id] {
            Value::Column { access: Access::Reader | Access::Carried { is_owned: true, .. }, .. } | Value::Memo(_) => {
                TokenStream::new()
            }
            _ if let Some(rebuilt) = self.rebuilt(id) => bound(rebuilt, code_at!(span=> &*#cell)),
            Value::Hint => {
                let hint = &self.declared[&Symbol::Field(id)];
                code!(let #name = &#hint;)
            }
            Value::View(view) => {
                let view = view.code();
                code!(let #name = #view;)
            }
            Value::Computed(expr) => match values.memo_of(id).and_then(|memo| self.lazy(memo, &expr.code())) {
                Some(lazy) => bound(propagate(&code_at!(span=> #lazy.borrowed())), code_at!(span=> &*#cell)),
                None => held(expr.code()),
            },
            // Without a match, the ids mean nothing, so the value must not be touched.
            &Value::Nullable { marker, value } => {
                let (marker, whole) = (marker.name(), seen(span, &code_at!(span=> &**__cell)));
                match &values[value] {
                    _ if let Some(rebuilt) = self.rebuilt(value) => code_at!(span=>
                        let #cell = if #marker == 0 { __pw::None } else { __pw::Some(#rebuilt) };
                        let #name = match &#cell {
                            __pw::Some(__cell) => __pw::moved(#whole).lift(),
                            __pw::None => __pw::None,
                        };
                    ),
                    Value::View(_) | Value::Computed(_) | Value::Nullable { .. } if values.is_lent(value) => {
                        let (lets, inner) = match &values[value] {
                            Value::View(expr) | Value::Computed(expr) => (self.lets(expr.values.clone()), expr.code()),
                            _ => (self.lets([value]), values.name(value).code()),
                        };
                        code_at!(span=> let #name = if #marker == 0 { __pw::None } else { #lets __pw::moved(#inner).lift() };)
                    }
                    Value::View(expr) | Value::Computed(expr) => {
                        let (lets, code) =
                            (self.lets(expr.values.iter().copied()), values.marked(value, true, expr.code()));
                        let owned = code_at!(span=> __pw::moved(__pw::moved(#code).own()).lift());
                        held(code_at!(span=> if #marker == 0 { __pw::None } else { #lets #owned }))
                    }
                    Value::Nullable { .. } => {
                        let (lets, inner) = (self.lets([value]), value.name());
                        held(code_at!(span=> if #marker == 0 { __pw::None } else { #lets __pw::moved(#inner).own() }))
                    }
                    _ => {
                        let view = self.stored_view(value);
                        code_at!(span=> let #name = if #marker == 0 { __pw::None } else { __pw::moved(#view).lift() };)
                    }
                }
            }
            _ => {
                let view = self.stored_view(id);
                code!(let #name = #view;)
            }
        }
    }

    /// The code of a value that its reader may have to put together, and that is then borrowed from a cell.
    fn rebuilt(&self, id: ValueId) -> Option<TokenStream> {
        let (values, reader) = (&self.program.values, id.reader());
        Some(match values[id] {
            Value::Column { access: Access::Whole | Access::Carried { .. }, .. } => {
                code_at!(values.span(id)=> #reader.get(__i))
            }
            Value::Either { marker, values: sides } => {
                let (marker, [absent, present]) = (marker.reader(), sides.map(ValueId::reader));
                code_at!(values.span(id)=> if #marker[__i] == 0 { #absent.get(__i) } else { #present.get(__i) })
            }
            _ => return None,
        })
    }

    fn stored_view(&self, id: ValueId) -> TokenStream {
        let (reader, span) = (id.reader(), self.program.values.span(id));
        let cell = match self.program.values[id] {
            Value::Id(_) => return code!(#reader[__i]),
            Value::Column { access: Access::Leaf(ref path), .. } => return self.leaf_view(id, path),
            Value::Column { slot, access: Access::Lent(ref member) } => {
                let [holder, field] = [Symbol::Holder(slot), Symbol::Field(id)].map(|symbol| &self.declared[&symbol]);
                let lent = code_at!(span=> __pw::probe((&#holder, &#field, &#reader)).lend(__chunk, __i));
                let both = code_at!(span=> __pw::moved((#lent, #reader.get(__i))));
                if member.is_none() {
                    return code_at!(span=> #both.lasting_row());
                }
                code_at!(span=> #both.lasting())
            }
            Value::State { .. } => return code!(#reader.state(__i)),
            Value::Aggregate { .. } | Value::Window { .. } => propagate(&code_at!(span=> #reader.get(__i))),
            _ => code_at!(span=> #reader.get(__i)),
        };
        seen(span, &cell)
    }

    pub(super) fn field(&mut self, id: ValueId) -> Ident {
        self.once(Symbol::Field(id), |emitter| {
            let (graph, values) = (emitter.graph, &emitter.program.values);
            let (text, span) = (values.text(id), values.span(id));
            let field = match values[id] {
                Value::Column { slot, ref access } => {
                    let rows = emitter.once(Symbol::Relation(slot), |emitter| {
                        let store = emitter.breaker(graph.owners[&slot]);
                        emitter.declare("rows", &code!(#store.relation(#slot)))
                    });
                    if let Some(source) = emitter.program.source_slots.iter().position(|&own| own == slot)
                        && matches!(access, Access::Lent(_))
                    {
                        let source = emitter.user_source(source).0;
                        let holder = code!(__pw::probe(#source).holder());
                        emitter.once(Symbol::Holder(slot), |emitter| emitter.declare("holder", &holder));
                    }
                    match access {
                        Access::Field(member) if values.is_unread(id) => {
                            code_at!(span=> #rows.field(|__row| __row.#member.witness()))
                        }
                        Access::Field(member) | Access::Lent(Some(member)) => {
                            code_at!(span=> #rows.field(|__row| &__row.#member))
                        }
                        Access::Whole | Access::Reader | Access::Lent(None) => code_at!(span=> #rows.whole()),
                        Access::Leaf(path) => emitter.leaf_field(id, &rows, path),
                        &Access::Carried { stage, column, is_owned } => {
                            let column = carried_name(stage, column);
                            code!(#rows.field::<#is_owned, _, _>(&#column))
                        }
                    }
                }
                Value::Key { slot, part } => {
                    let (grouping, encoder) = (
                        emitter.breaker(graph.owners[&slot]),
                        &emitter.declared[&Symbol::KeyEncoder(graph.owners[&slot], part)],
                    );
                    code!(#grouping.key(#part, &#encoder))
                }
                Value::Aggregate { slot, index, .. } | Value::State { slot, index } => {
                    let grouping = emitter.breaker(graph.owners[&slot]);
                    let state = (0..index).fold(code!(__states), |states, _| code!((#states.1)));
                    code!(#grouping.aggregate(|__states| &#state.0, #text))
                }
                Value::Window { slot, index, .. } => {
                    let breaker = graph.window_functions[&(slot, index)];
                    let results = emitter.breaker(breaker);
                    match &graph.breakers[breaker] {
                        Breaker::Peers { window, .. }
                            if let WindowFunction::Ranking(ranking, _) = &window.functions[index] =>
                        {
                            code!(#results.ranking(#ranking))
                        }
                        _ => code!(#results.field(#text)),
                    }
                }
                Value::Hint if !emitter.stages.is_empty() => return local("hint", id.0),
                Value::Hint => code!(__pw::Hint::new()),
                _ => unreachable!("only a stored value has a field"),
            };
            emitter.declare("field", &field)
        })
    }

    /// The codes by which the runtime may evaluate an expression once for each value of its column.
    pub(super) fn codes(&mut self, expr: &Expr, tolerated: Risk, of_integers: bool) -> TokenStream {
        match self.program.values.only_column(expr).filter(|_| expr.risk <= tolerated) {
            Some(column) => {
                let field = self.field(column);
                code!(#field.codes(#of_integers))
            }
            None => code!(__pw::None),
        }
    }

    /// A mistake is a build error even in a value that nothing reads.
    pub(super) fn check_unused(&mut self) {
        // Beside stages there is an ordinary plan, which has the checks.
        let (values, is_staged) = (&self.program.values, !self.stages.is_empty());
        for id in values.ids().rev().filter(|_| !is_staged) {
            let is_written = matches!(
                values[id],
                Value::Computed(_) | Value::View(_) | Value::Column { access: Access::Field(_) | Access::Leaf(_), .. }
            );
            if is_written
                && !values.was_inlined(id)
                && !self.checked.contains(&id)
                && values.closure([id]).into_iter().all(|id| self.is_in_scope(id))
            {
                let (parameters, body) = self.closure(&BTreeSet::from([id]), Body::default());
                self.code.extend(code!(if false { let _ = __pw::predicate_kernel(|#parameters| { #body }); }));
            }
        }
    }

    fn is_in_scope(&self, id: ValueId) -> bool {
        let is_declared = |breaker: Option<&usize>| {
            breaker.is_some_and(|&breaker| self.declared.contains_key(&Symbol::Breaker(breaker)))
        };
        match self.program.values[id] {
            Value::Column { slot, .. } if self.declared.contains_key(&Symbol::Relation(slot)) => true,
            // The store of a `with` is read through relations of other slots.
            Value::Column { slot, .. }
            | Value::Key { slot, .. }
            | Value::Aggregate { slot, .. }
            | Value::State { slot, .. } => is_declared(self.graph.owners.get(&slot)),
            Value::Memo(Memo::Cells(_)) => self.declared.contains_key(&Symbol::Field(id)),
            Value::Window { slot, index, .. } => is_declared(self.graph.window_functions.get(&(slot, index))),
            _ => true,
        }
    }
}
