//! Hands out the morsels of Parquet files. The row groups of remote ones are fetched ahead.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::file::{OpenFile, Opener};
use super::group::{Place, RowGroup};
use super::morsels::Cuts;
use super::source::FileBytes;
use super::statistics::GroupStatistics;
use super::stock::Reader;
use crate::base::error::Result;
use crate::files::format::{Cursor, Decode, MayPass};
use crate::files::inputs::Entries;
use crate::files::inputs::portions::{Owned, share_read};
use crate::files::located::Vouched;
use crate::run::context::Context;

/// The row groups that are fetched ahead. They start few, for a `limit`, and grow fourfold with each that is read.
const GROUPS_AHEAD: Range<usize> = 4..64;
const MOST_BYTES_AHEAD: u64 = 1 << 27;

/// The remote files whose footers are fetched ahead.
const FILES_AHEAD: usize = 16;

pub(super) struct ParquetCursor {
    owned: Vec<Owned>,
    entries: Entries,
    opener: Opener,
    vouched: Vouched,
    /// The number of files that have been opened, and the bytes of the remote ones after them.
    opened: usize,
    coming: VecDeque<FileBytes>,
    /// The last that was opened, its next row group, and the rows before that.
    file: Option<(Arc<OpenFile>, usize, usize)>,
    /// Those that have rows left which may pass the query's filters.
    groups: VecDeque<GroupCursor>,
    most_groups: usize,
    share_read: f64,
}

struct GroupCursor {
    place: Place,
    /// The number of files up to its own.
    opened: usize,
    wanted: VecDeque<Range<usize>>,
    /// Once a morsel has been claimed.
    cuts: Option<(Cuts, Arc<RowGroup>)>,
    /// With their next row.
    readers: Option<(Vec<Option<Reader>>, usize)>,
}

impl ParquetCursor {
    pub fn new(owned: Vec<Owned>, entries: Entries, opener: Opener) -> Self {
        let (vouched, opened, coming, file, groups, share_read) = Default::default();
        Self {
            owned,
            entries,
            opener,
            vouched,
            opened,
            coming,
            file,
            groups,
            most_groups: GROUPS_AHEAD.start,
            share_read,
        }
    }

    /// Whether there was another.
    fn open_next(&mut self) -> Result<bool> {
        let rest = self.owned[self.opened..].iter().map(|file| &file.entry);
        let Some(entry) = rest.clone().next() else { return Ok(false) };
        for later in rest.take(FILES_AHEAD).take_while(|it| FileBytes::is_remote(it)).skip(self.coming.len()) {
            self.coming.push_back(FileBytes::open(later)?);
        }
        let file = self.opener.read(entry, self.coming.pop_front().map_or_else(|| FileBytes::open(entry), Ok)?)?;
        let others = self.entries.others(entry).map(|other| Ok(self.opener.open(other)?.located.absent));
        self.vouched.check(&file.located.absent, others)?;
        (self.file, self.opened) = (Some((Arc::new(file), 0, 0)), self.opened + 1);
        Ok(true)
    }

    /// Looks at the next row group, or opens the next file. Whether there was either.
    fn advance(&mut self, may_pass: MayPass<'_>) -> Result<bool> {
        let Some((file, group, first_row)) = &mut self.file else { return self.open_next() };
        let Some(rows) = file.rows_of(*group) else { return self.open_next() };
        let owned = &self.owned[self.opened - 1];
        let middle =
            u128::from(owned.entry.length.unwrap_or(0)) * (*first_row + rows / 2) as u128 / file.rows.max(1) as u128;
        let wanted = owned.has(middle as u64).then(|| may_pass(&GroupStatistics { file, group: *group, rows }));
        let wanted = VecDeque::from(wanted.unwrap_or_default());
        if wanted.iter().any(|rows| !rows.is_empty()) {
            let place =
                Place { file: Arc::clone(file), group: *group, first_row: *first_row, fetched: file.prefetch(*group) };
            self.groups.push_back(GroupCursor { place, opened: self.opened, wanted, cuts: None, readers: None });
        }
        (*group, *first_row) = (*group + 1, *first_row + rows);
        Ok(true)
    }

    fn wants_group(&self) -> bool {
        self.groups.back().is_none_or(|last| {
            let bytes = || self.groups.iter().map(|group| group.place.fetched.bytes()).sum::<u64>();
            last.place.file.is_remote() && self.groups.len() < self.most_groups && bytes() < MOST_BYTES_AHEAD
        })
    }
}

impl<'a> Cursor<'a> for ParquetCursor {
    fn share_read(&self) -> f64 {
        self.share_read
    }

    fn claim(&mut self, may_pass: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        context.check()?;
        while self.wants_group() && self.advance(may_pass)? {
            context.check()?;
        }
        let Some(group) = self.groups.front_mut() else { return Ok(None) };
        let (decode, end) = group.claim(context)?;
        let Place { file, first_row, .. } = &group.place;
        self.share_read = share_read(&self.owned, group.opened, (first_row + end) as f64 / file.rows as f64);
        if self.groups.pop_front_if(|group| group.wanted.is_empty()).is_some() {
            self.most_groups = GROUPS_AHEAD.end.min(self.most_groups * 4);
        }
        Ok(Some(decode))
    }
}

impl GroupCursor {
    /// The next morsel, and the row after it.
    fn claim<'a>(&mut self, context: &Context) -> Result<(Decode<'a>, usize)> {
        let (file, group, first_row) = (Arc::clone(&self.place.file), self.place.group, self.place.first_row);
        let (cuts, shared) = match &mut self.cuts {
            Some(cuts) => cuts,
            none => none.insert((file.cut(group, context.tuning())?, Arc::new(RowGroup::new(self.place.clone())))),
        };
        match cuts {
            Cuts::Apart { most_rows, ends } => {
                let Range { start, end } = self.wanted[0];
                while ends.pop_if(|&mut cut| cut <= start).is_some() {}
                let left = ends.last().map_or(end, |&cut| cut.min(end)) - start;
                let (end, shared) = (start + left.div_ceil(left.div_ceil(*most_rows)), Arc::clone(shared));
                self.wanted[0].start = end;
                self.wanted.pop_front_if(|wanted| wanted.start == wanted.end);
                Ok((Box::new(move || shared.morsel(start..end)), end))
            }
            &mut Cuts::InTurn(batch_rows) => {
                let (readers, next) = match &mut self.readers {
                    Some(readers) => readers,
                    none => none.insert((file.readers(group, batch_rows)?, 0)),
                };
                let (start, rows) = (*next, batch_rows.min(file.rows_of(group).unwrap_or(0) - *next));
                let arrays = file.read_next(readers, rows)?;
                *next += rows;
                self.wanted.retain(|wanted| wanted.end > *next);
                Ok((Box::new(move || file.decode(&arrays, first_row + start, rows)), *next))
            }
        }
    }
}
