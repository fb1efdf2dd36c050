//! A source of your own: the files in a directory, whose sizes the workers read in parallel.

use std::fs::{self, DirEntry, ReadDir};
use std::path::PathBuf;

use pipewright::{Context, Error, Source, query};

const ENTRIES_PER_MORSEL: usize = 64;

struct Directory(PathBuf);

struct File {
    path: PathBuf,
    bytes: u64,
}

impl Source for Directory {
    type Row = File;
    type Cursor = ReadDir;
    type Morsel = Vec<DirEntry>;

    fn open(&self, _: &Context) -> Result<ReadDir, Error> {
        fs::read_dir(&self.0).map_err(|cause| Error::custom(format!("cannot list {}: {cause}", self.0.display())))
    }

    // Workers take turns here, so the slow part is left to `read`.
    fn claim(&self, entries: &mut ReadDir, _: &Context) -> Result<Option<Vec<DirEntry>>, Error> {
        let morsel: Vec<_> = entries.take(ENTRIES_PER_MORSEL).collect::<Result<_, _>>().map_err(Error::custom)?;
        Ok((!morsel.is_empty()).then_some(morsel))
    }

    fn read(&self, entries: Vec<DirEntry>, _: &Context) -> Result<Vec<File>, Error> {
        let file =
            |entry: DirEntry| Ok(File { path: entry.path(), bytes: entry.metadata().map_err(Error::custom)?.len() });
        entries.into_iter().map(file).collect()
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

fn main() -> Result<(), Error> {
    let directory = Directory(std::env::args_os().nth(1).unwrap_or(".".into()).into());
    let sizes = query! {
        from file in directory
        group by extension: file.path.extension()?.to_string_lossy()
        select extension, files: count(), bytes: sum(file.bytes)
        order by bytes desc
    };
    print!("{}", sizes.run()?);
    Ok(())
}
