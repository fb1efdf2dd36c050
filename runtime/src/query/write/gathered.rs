//! Arrow batches from a result's gathered columns.

use arrow_array::RecordBatch;

use super::{BATCH_ROWS, Batcher};
use crate::base::error::Result;
use crate::files::field::{Cell, Kind, Type};
use crate::memory::Charge;
use crate::run::context::Context;
use crate::table::stored::{Gathered, Stored};
use crate::value::word::Word;

pub(super) fn batches(
    gathered: &Gathered,
    fields: &[&str],
    types: fn() -> Vec<(&'static str, Type)>,
    context: &Context,
) -> Result<Vec<RecordBatch>> {
    let columns = Vec::from_iter(fields.iter().zip(types()).map(|(field, (_, ty))| (gathered.column(field), ty.kind)));
    let from = |start: usize| {
        let (mut batcher, mut batches) = (Batcher::new(types()), Vec::new());
        for row in start..gathered.rows.min(start + BATCH_ROWS) {
            batches
                .extend(batcher.push(&|each| columns.iter().for_each(|(column, kind)| each(cell(column, kind, row))))?);
        }
        batches.push(batcher.take()?);
        Charge::of(batches.iter().map(RecordBatch::get_array_memory_size).sum(), context.meter())?.keep();
        Ok(batches)
    };
    let starts = (0..gathered.rows.max(1)).step_by(BATCH_ROWS).collect();
    Ok(context.map(gathered.rows, starts, &from)?.concat())
}

fn cell<'a>(column: &'a Stored, kind: &Kind, row: usize) -> Cell<'a> {
    let cell = match column {
        Stored::Texts(texts) => texts.get(row).map(|text| Cell::Text(text.into())),
        Stored::Integers(words) => words.get(row).map(|word| match kind {
            Kind::Float { wide: true } => Cell::Float(f64::from_stored(word)),
            Kind::Float { wide: false } => Cell::Float(f32::from_stored(word).into()),
            _ => Cell::Word(word),
        }),
    };
    cell.unwrap_or(Cell::Missing)
}
