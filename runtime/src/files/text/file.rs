//! One text file of a scan: its blocks, and their batches.

use std::sync::{Arc, Mutex};

use arrow_array::Int64Array;

use super::agreement::{Agreement, BlockTurn, Currencies};
use super::bad_rows::{BadRow, Rejects};
use super::blocks::{Block, Blocks};
use super::pass::{Fault, Pass, Problem};
use super::{Parser, Syntax};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::files::columns::Builder;
use crate::files::format::{ColumnBatch, Decode};
use crate::files::inputs::Entry;
use crate::files::inputs::portions::Owned;
use crate::files::located::{Absent, Found};
use crate::files::request::Request;

/// What the files of a scan share.
pub(super) struct Opener<'a> {
    pub encoding: Option<&'a str>,
    pub request: Arc<Request>,
    pub syntax: Box<dyn Syntax<'a> + 'a>,
    pub rejects: Option<Rejects<'a>>,
    pub currencies: Currencies,
    /// Of the files that other processes read blocks of, each after its number.
    pub shared: Mutex<Vec<(usize, Arc<Agreement>)>>,
}

pub(super) struct TextFile<'a> {
    pub blocks: Blocks,
    decoder: Arc<Decoder<'a>>,
    agreement: Arc<Agreement>,
    last_row: Option<Block>,
    /// If other processes read some of its blocks.
    owned: Option<Owned>,
}

struct Decoder<'a> {
    opener: Arc<Opener<'a>>,
    entry: Arc<Entry>,
    name: String,
    parser: Arc<dyn Parser + 'a>,
}

impl<'a> TextFile<'a> {
    /// `None` if it is empty, and may be.
    pub fn open(entry: &Arc<Entry>, opener: &Arc<Opener<'a>>) -> Result<Option<Self>> {
        // No bytes at all are no valid compressed file.
        if entry.is_found && entry.length == Some(0) {
            return Ok(None);
        }
        let mut blocks = Blocks::open(entry, opener.encoding)?;
        let Some(parser) = opener.syntax.start(&mut blocks, entry)? else { return Ok(None) };
        let decoder =
            Arc::new(Decoder { opener: Arc::clone(opener), entry: Arc::clone(entry), name: entry.name(), parser });
        Ok(Some(Self { agreement: Agreement::new(entry.name()), blocks, decoder, last_row: None, owned: None }))
    }

    pub fn absent(&self) -> &[Absent] {
        &self.decoder.parser.located().absent
    }

    pub fn share(&mut self, owned: Owned) {
        lock(&self.decoder.opener.shared).push((owned.entry.number, Arc::clone(&self.agreement)));
        self.owned = Some(owned);
    }

    pub fn claim(&mut self, block_bytes: usize) -> Result<Option<Decode<'a>>> {
        let decoder = Arc::clone(&self.decoder);
        let (whole, rows) =
            (|bytes: &[u8]| decoder.parser.whole_records(bytes), |bytes: &[u8]| decoder.parser.without_footer(bytes));
        let Some(block) = self.blocks.next(block_bytes, &whole, &rows)? else {
            // As a morsel of its own, the error comes after those of the rows before it.
            let error = self.last_row.take().and_then(|row| decoder.check_last_row(&row).err());
            return Ok(error.map(|error| Box::new(|| Err(error)) as Decode<'a>));
        };
        if let Some(start) = decoder.parser.last_row(&block.bytes) {
            self.last_row = Some(self.blocks.tail(&block, start));
        }
        if let Some(owned) = self.owned.as_ref().filter(|owned| !owned.has(block.offset)) {
            // Only a reading from the start tells where a record ends, since a quoted field may have line breaks.
            self.last_row = None;
            return Ok(owned.has_any_from(block.offset).then(|| Box::new(|| Ok(ColumnBatch::default())) as Decode<'a>));
        }
        let turn = self.agreement.next_turn();
        Ok(Some(Box::new(move || decoder.decode(&block, &turn))))
    }
}

impl Decoder<'_> {
    fn pass<'p>(&'p self, block: &'p Block, known: &'p [Fault]) -> Pass<'p> {
        let wants_lines = self.parser.located().found.iter().any(|found| matches!(found, Found::Line));
        Pass::new(block, &self.name, known, wants_lines, self.opener.rejects.is_some())
    }

    fn decode(&self, block: &Block, turn: &BlockTurn) -> Result<ColumnBatch> {
        let (Opener { request, rejects, currencies, .. }, mut faults) = (&*self.opener, Vec::new());
        let (builders, Pass { answers, rows, starts, .. }) = loop {
            let mut pass = self.pass(block, &faults);
            let builders = self.parser.parse(&mut pass);
            if builders.is_err() || pass.faults.is_empty() {
                break (builders, pass);
            }
            let new = pass.faults;
            faults.extend(new);
            faults.sort_by_key(|fault| fault.record.start);
        };
        turn.settle(answers, block, currencies, !faults.is_empty())?;
        let (builders, mut line) = (builders?, block.lines());
        for (Fault { record, problem: Problem { column, cause } }, rejects) in
            faults.into_iter().zip(rejects.iter().cycle())
        {
            let text = String::from_utf8_lossy(&block.bytes[record.clone()]).trim_end_matches(['\r', '\n']).to_owned();
            let row = BadRow {
                file: self.entry.provenance.name.clone(),
                line: line(record.start) as u64,
                column,
                cause,
                text,
            };
            rejects.report(self.entry.number, block.offset + record.start as u64, row)?;
        }
        let lines = || {
            Int64Array::from_iter_values(starts.iter().flatten().copied().map(block.lines()).map(|line| line as i64))
        };
        let column = |(field, builder): (usize, Option<Builder>)| match builder {
            Some(builder) => Ok(Some(builder.finish())),
            None => self.parser.located().found[field].fill(&request.fields[field], rows, &lines, &self.name),
        };
        Ok(request.batch(rows, &builders.into_iter().enumerate().map(column).collect::<Result<Vec<_>>>()?))
    }

    /// One that has been set aside does no harm.
    fn check_last_row(&self, row: &Block) -> Result<()> {
        self.parser.check_last_row(row).or_else(|error| {
            let mut pass = self.pass(row, &[]);
            if self.parser.parse(&mut pass).is_ok() && !pass.faults.is_empty() { Ok(()) } else { Err(error) }
        })
    }
}
