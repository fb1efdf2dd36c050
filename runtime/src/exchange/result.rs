//! Where the rows of the last stage go. On a cluster they cross one more exchange, if each process is to get all.

use super::columns::{Rows, Shape};
use super::encode::{Codec, Coding};
use super::scan::ExchangeRows;
use super::staged::{Body, Route, Schema};
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::sink::output::Output;

pub(crate) struct Outlet<'a> {
    /// Forgets the rows so far, if it holds them all.
    pub restart: Option<&'a dyn Fn()>,
    /// See [`Destination::whole_rows`](crate::sink::output::Destination::whole_rows).
    pub whole_rows: Option<usize>,
    /// Passes on the rows of the last exchange. There is none if they have no encoding.
    pub deliver: Option<Body<'a>>,
    pub row_type: &'static str,
}

impl Outlet<'_> {
    pub(super) const SCHEMA: Schema<'static> = Schema {
        columns: &[Shape::BYTES],
        route: Route::Broadcast,
        has_states: false,
        is_hashed: false,
        is_ordered: true,
        is_placed: false,
    };
}

impl<R> Codec<R> {
    /// The kernel of that exchange.
    pub fn carrying<'k>(
        &'k self,
        output: &Output<'k, R>,
    ) -> impl Fn(&Chunk, &mut Scratch, i64, &mut Rows) -> Result<()> + Sync + use<'k, R> {
        let project = output.project;
        move |chunk, scratch, _, out| {
            let (Some(Coding { encode, .. }), mut rows) = (self.0, Vec::new()) else {
                unreachable!("no such row is sent")
            };
            project(chunk, scratch, &mut rows)?;
            rows.iter().for_each(|row| out.columns[0].push_bytes(|bytes| encode(row, bytes)));
            Ok(())
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.is_some()
    }

    /// Makes the rows that a chunk of that exchange stands for.
    pub(crate) fn rebuild(&self, rows: &ExchangeRows<'_>, chunk: &Chunk, out: &mut Vec<R>) {
        let (column, decode) = (&rows.batch(chunk.worker).columns[0], self.0.expect("such rows were sent").decode);
        out.extend(chunk.ids(rows.slot).iter().map(|&id| decode(&mut &column.bytes[column.span(id)])));
    }
}
