//! A file's footer, and the errors of whatever reads a file through the `parquet` crate.

use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::errors::ParquetError;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use super::source::FileBytes;
use super::thrift;
use crate::base::error::{Error, Result};
use crate::base::text::escaped;
use crate::files::field::MOST_LEVELS;
use crate::files::format::invalid;

/// The reader panics on some corrupt files.
pub(super) fn caught<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("its data is inconsistent".to_owned())))
}

/// Runs reads of the file. If it has changed meanwhile, that is the error, whatever they gave.
pub(super) fn checked<T>(name: &str, source: &FileBytes, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result = caught(read);
    source.check(name)?;
    result.map_err(|cause| corrupt(name, &cause.to_string()))
}

pub(super) fn corrupt(name: &str, cause: &str) -> Error {
    invalid(name, format!("this is no Parquet file, or it is truncated or corrupt: {}", escaped(cause)))
}

/// With its number of rows.
pub(super) fn read(name: &str, source: &FileBytes) -> Result<(ParquetMetaData, usize)> {
    let bytes = checked(name, source, || {
        let short = || ParquetError::EOF("it is too short for its footer".to_owned());
        let end = source.len().checked_sub(8).ok_or_else(short)?;
        let tail = FooterTail::try_from(&source.get_bytes(end, 8)?[..])?;
        if tail.is_encrypted_footer() {
            return Err(ParquetError::NYI("its footer is encrypted".to_owned()));
        }
        source.get_bytes(end.checked_sub(tail.metadata_length() as u64).ok_or_else(short)?, tail.metadata_length())
    })?;
    // The crate recurses into a schema, and no panic handler survives a full stack.
    if thrift::schema_levels(&bytes).is_some_and(|levels| levels > MOST_LEVELS) {
        return Err(invalid(name, format!("its columns are nested deeper than the limit of {MOST_LEVELS} levels")));
    }
    checked(name, source, || {
        let footer = ParquetMetaDataReader::decode_metadata(&bytes)?;
        let mut groups = footer.row_groups().iter();
        let rows = groups.try_fold(0_usize, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?));
        // Some old writers leave the total at zero.
        let rows = rows.filter(|&rows| [rows as i64, 0].contains(&footer.file_metadata().num_rows()));
        Ok((footer, rows.ok_or_else(|| ParquetError::General("the counts of its rows disagree".to_owned()))?))
    })
}
