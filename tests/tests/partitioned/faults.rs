//! Whatever happens to a spill file is a clear error, and leaves nothing behind.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::__private::spilling;
use pipewright::{CancelToken, ErrorKind, Plan, Query, query};
use pipewright_tests::tiny;

use crate::{Event, events};

/// It has every kind of exchange.
fn report<'a>(events: &'a [Event], folder: &Path) -> Query<impl Plan<Row = (String, i64)> + use<'a>> {
    let query = query! {
        partitioned from e in events
        join o in events on e.user? as i64 == o.id
        select e.note, n: row_number() over (partition by e.user)
        group by note
        select (note, sum(n))
        order by note
    };
    tiny(query).spill_to(folder)
}

/// The modes of the files in this folder that the process has open, whether or not they have a name.
#[cfg(target_os = "linux")]
fn open_in(folder: &Path) -> Vec<u32> {
    use std::os::unix::fs::PermissionsExt;
    let links = std::fs::read_dir("/proc/self/fd").unwrap().flatten().map(|entry| entry.path());
    let inside = links.filter(|link| link.read_link().is_ok_and(|target| target.starts_with(folder)));
    inside.filter_map(|link| Some(link.metadata().ok()?.permissions().mode() & 0o777)).collect()
}

fn is_clean(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    assert!(open_in(folder).is_empty());
    folder.read_dir().unwrap().next().is_none()
}

#[test]
fn a_fault_at_any_write_or_read_stops_the_query() {
    let (events, folder) = (events(40), tempfile::tempdir().unwrap());
    let rows = report(&events, folder.path()).run().unwrap().len();
    for (threads, fault) in [(1, "full"), (1, "damage"), (3, "full"), (3, "panic"), (3, "cancel")] {
        for step in 0.. {
            let (steps, token) = (Arc::new(AtomicUsize::new(0)), CancelToken::new());
            let (seen, stop) = (Arc::clone(&steps), AssertUnwindSafe(token.clone()));
            let hook = move |bytes: &mut [u8]| {
                match fault {
                    _ if seen.fetch_add(1, Relaxed) != step => {}
                    "full" => return Err(io::ErrorKind::StorageFull.into()),
                    "damage" => bytes[step % bytes.len()] ^= 1 << (step % 8),
                    "panic" => std::panic::resume_unwind(Box::new(())),
                    _ => stop.cancel(),
                }
                Ok(())
            };
            let query = spilling(report(&events, folder.path()), Arc::new(hook)).threads(threads).cancel_on(&token);
            let outcome = catch_unwind(AssertUnwindSafe(|| query.run()));
            assert!(is_clean(folder.path()));
            if steps.load(Relaxed) <= step {
                assert!(step > 50 && outcome.unwrap().unwrap().len() == rows);
                break;
            }
            let message = outcome.map_or("panic".to_owned(), |outcome| outcome.unwrap_err().to_string());
            let wanted = if fault == "full" { &io::Error::from(io::ErrorKind::StorageFull).to_string() } else { fault };
            assert!(message.contains(wanted), "{fault} at step {step}: {message}");
        }
    }
}

/// So the system removes them even after `kill -9`.
#[cfg(target_os = "linux")]
#[test]
fn spill_files_have_no_name_and_are_private() {
    let (events, folder) = (events(40), tempfile::tempdir().unwrap());
    let look = |_| {
        let modes = open_in(folder.path());
        assert!(!modes.is_empty() && modes.iter().all(|&mode| mode == 0o600), "{modes:?}");
        assert!(folder.path().read_dir().unwrap().next().is_none());
    };
    report(&events, folder.path()).for_each(look).unwrap();
}

#[test]
fn a_cap_and_a_bad_folder_are_errors() {
    let (events, folder) = (events(40), tempfile::tempdir().unwrap());
    let error = report(&events, folder.path()).spill_limit(100).run().unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::SpillLimit, "the spill files would pass their limit of 100 B")
    );
    assert!(report(&events, folder.path()).spill_limit(1 << 20).run().is_ok() && is_clean(folder.path()));

    let error = report(&events, &folder.path().join("absent")).run().unwrap_err();
    assert!(error.kind() == ErrorKind::Io && error.to_string().contains("cannot make a spill file in"), "{error}");
    assert!(error.to_string().contains("absent"), "{error}");
}
