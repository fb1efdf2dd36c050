//! [`Lap`]: what one run cost.

use std::fmt;
use std::time::{Duration, Instant};

/// The time of a run, and the CPU time of all threads in it, which tells how long they stood idle.
///
/// It prints as two numbers of milliseconds.
pub struct Lap {
    time: Duration,
    cpu: Duration,
}

impl Lap {
    /// Measures `run`. Its result is dropped outside the time, as those of the other engines are.
    pub fn of<T, E>(run: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let (cpu, start) = (cpu_time(), Instant::now());
        let _result = run()?;
        Ok(Self { time: start.elapsed(), cpu: cpu_time() - cpu })
    }
}

impl fmt::Display for Lap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.time.as_secs_f64() * 1e3, self.cpu.as_secs_f64() * 1e3)
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "`std` has no such clock, and /proc counts in steps of 10 ms")]
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`, which outlives it.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0, "the process has no CPU clock");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// `compare.py` needs Unix, so elsewhere this only has to build.
#[cfg(not(unix))]
fn cpu_time() -> Duration {
    Duration::ZERO
}
