//! Writes the struct for a file.

#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "ndjson")]
mod json;
#[cfg(feature = "parquet")]
mod parquet;
mod source;
#[cfg(feature = "__text")]
mod text;

use std::sync::Arc;

use super::field::{Field, Fields, Type, Wanted};
use super::format::{ColumnBatch, Demand, Format};
use super::inputs::{Content, Entry, Listing, Paths, io_error};
use super::request::Request;
use super::spelt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::run::context::with_context;
use crate::value::date::Date;

/// The Rust source of a struct `Row` that reads a Parquet, CSV or NDJSON file, and of the structs inside it.
///
/// The format goes by the file's extension, or else by its first bytes. A text file is read to its end, and so are
/// the times in a Parquet file, so that the types fit all its rows. Of several files the first is described, with the
/// keys of its folders. A comment says so if a column is left out, or needs an option.
pub fn describe(paths: impl Paths) -> Result<String> {
    let inputs = paths.to_inputs();
    let all = Listing::new(&inputs, true).all()?;
    let first = all.iter().find(|entry| entry.length != Some(0)).or(all.first());
    let entry =
        rereadable(first.ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "there is no file to describe"))?)?;
    let mut description = Description::default();
    let mut fields = description.read(&entry)?;
    for (key, _) in &entry.provenance.folders {
        if fields.field_for(key).is_none() {
            fields = fields.iter().cloned().chain([wanted(key, folder_type(key, &all))]).collect();
        }
    }
    Ok(source::of(&fields, &description.notes))
}

/// It is read several times.
fn rereadable(entry: &Arc<Entry>) -> Result<Arc<Entry>> {
    let bytes = match &entry.content {
        Content::Reader(reader) => reader.load(&entry.name())?,
        Content::Local(pipe) if !entry.can_be_reopened() => {
            Arc::new(std::fs::read(pipe).map_err(|cause| io_error("read", &entry.name(), cause))?)
        }
        _ => return Ok(Arc::clone(entry)),
    };
    Ok(Arc::new(Entry::new(entry.provenance.name.clone(), Content::Memory(bytes), false)))
}

fn scan(format: &dyn Format, fields: &Fields, each: &mut dyn FnMut(ColumnBatch)) -> Result<()> {
    with_context(|context| {
        let mut cursor = format.reading().open(&Demand::all(Request::new(fields.clone(), &[])), context)?;
        while let Some(decode) = cursor.claim(&|group| Vec::from_iter(std::iter::once(0..group.rows())), context)? {
            let batch = decode()?;
            each(batch.take(&Vec::from_iter(0..batch.rows as u32))?);
        }
        Ok(())
    })
}

fn wanted(name: &str, ty: Type) -> Wanted {
    Wanted { field: "", name: name.to_owned().into(), ty, is_used: true }
}

/// Whether a number would lose its zeros, its sign or its last digits, as a postcode or a phone number would.
fn is_code(text: &str) -> bool {
    let digits = text.strip_prefix('+').unwrap_or(text);
    let is_phone = digits.len() < text.len() && digits.len() > 6;
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && (is_phone || text.len() > 1 && text.starts_with('0') || text.parse::<i64>().is_err())
}

fn folder_type(key: &str, all: &[Arc<Entry>]) -> Type {
    let value = |entry: &Arc<Entry>| entry.provenance.folders.iter().rfind(|(own, _)| own == key)?.1.clone();
    let values = Vec::from_iter(all.iter().map(value));
    let fits = |ty: &Type| values.iter().flatten().all(|value| !is_code(value) && spelt::cell(Some(value), ty).is_ok());
    let ty = [i64::file_type(), Date::file_type()].into_iter().find(fits).unwrap_or_else(String::file_type);
    Type { optional: values.contains(&None), ..ty }
}

#[derive(Default)]
struct Description {
    notes: Vec<String>,
}

impl Description {
    fn read(&mut self, entry: &Arc<Entry>) -> Result<Fields> {
        let name = entry.provenance.name.to_lowercase();
        let name =
            [".gz", ".gzip", ".zst", ".zstd"].iter().fold(&*name, |name, end| name.strip_suffix(end).unwrap_or(name));
        let format = match name.rsplit_once('.').unwrap_or_default().1 {
            "parquet" | "parq" | "pq" => "parquet",
            "ndjson" | "jsonl" | "json" => "ndjson",
            "csv" | "tsv" => "csv",
            #[cfg(feature = "__text")]
            _ => text::format(entry)?,
            #[cfg(not(feature = "__text"))]
            _ => "parquet",
        };
        match format {
            #[cfg(feature = "parquet")]
            "parquet" => self.parquet(entry),
            #[cfg(feature = "csv")]
            "csv" => self.csv(entry),
            #[cfg(feature = "ndjson")]
            "ndjson" => self.json(entry),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("{} needs the cargo feature `{format}`", entry.name()),
            )),
        }
    }

    /// Without those whose name is there twice, since no field can say which it means.
    #[cfg(any(feature = "parquet", feature = "csv"))]
    fn distinct<T>(&mut self, columns: Vec<(String, T)>) -> Vec<(String, T)> {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        columns.iter().for_each(|(name, _)| *counts.entry(name.clone()).or_default() += 1);
        let repeated = counts.iter().filter(|(_, count)| **count > 1);
        self.notes
            .extend(repeated.map(|(name, count)| format!("{count} columns are named {name:?}, and are left out.")));
        columns.into_iter().filter(|(name, _)| counts[name] == 1).collect()
    }
}
