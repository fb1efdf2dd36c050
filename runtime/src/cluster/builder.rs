//! [`ClusterBuilder`]: which processes make a cluster.

use std::env::{self, VarError};
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use super::connect::{Roster, connect};
use super::secure::Key;
use super::worker::Worker;
use super::{Cluster, Member};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::escaped;
use crate::run::link::{MOST_RANKS, Portion};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Shorter ones would take a busy process for a frozen one, and longer ones overflow a clock.
const TIMEOUTS: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1 << 30)];

/// The settings of a [`Cluster`], from [`Cluster::builder`].
///
/// ```no_run
/// use std::time::Duration;
///
/// let cluster = pipewright::Cluster::builder()
///     .hosts(["10.0.0.1:7000", "10.0.0.2:7000"])
///     .rank(1)
///     .secret(std::fs::read("/run/secrets/cluster")?)
///     .timeout(Duration::from_secs(300))
///     .connect()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "it does nothing until `connect` is called"]
pub struct ClusterBuilder {
    hosts: Vec<String>,
    rank: Option<usize>,
    secret: Vec<u8>,
    timeout: Option<Duration>,
}

fn refuse<T>(problem: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, format!("cannot join a cluster: {}", escaped(&problem))))
}

/// One that is empty counts as not set.
fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Err(VarError::NotUnicode(_)) => refuse(format!("{name} is not UTF-8")),
        value => Ok(value.ok().filter(|value| !value.trim().is_empty())),
    }
}

fn number<T>(name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(text) = variable(name)? else { return Ok(None) };
    parse(text.trim()).map_or_else(|| refuse(format!("{name} is `{text}`, and must be {expected}")), |it| Ok(Some(it)))
}

impl ClusterBuilder {
    pub(super) fn from_env() -> Result<Self> {
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let own = Self {
            hosts: Vec::new(),
            rank: number("PIPEWRIGHT_RANK", "a number from 0", |text| text.parse().ok())?,
            secret: variable("PIPEWRIGHT_SECRET")?.unwrap_or_default().into_bytes(),
            timeout: number("PIPEWRIGHT_TIMEOUT", "a number of seconds", seconds)?,
        };
        Ok(own.hosts(variable("PIPEWRIGHT_HOSTS")?.unwrap_or_default().trim().split_terminator(',')))
    }

    /// The `host:port` of each process, the same in all and in the order of their ranks. There may be up to 128.
    ///
    /// A process listens on its own, and only until all have joined. With one or none, it opens no socket.
    pub fn hosts(self, hosts: impl IntoIterator<Item: ToString>) -> Self {
        Self { hosts: hosts.into_iter().map(|host| host.to_string().trim().to_owned()).collect(), ..self }
    }

    /// The position of this process among the hosts, from 0.
    pub fn rank(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// What the processes prove to each other, and encrypt their traffic by. Several hosts need one.
    ///
    /// Make it long and random, as `openssl rand -hex 32` does: whoever records a start can try guesses at leisure.
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Self {
        Self { secret: secret.as_ref().to_vec(), ..self }
    }

    /// How long to wait for a process to start, and after how long a silent one is lost. The default is a minute.
    ///
    /// A process that is only busy is not silent. To bound a query, give that a [timeout](crate::Query::timeout).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Joins the cluster, and returns once all its processes have.
    pub fn connect(self) -> Result<Cluster, Error> {
        let process = self.process()?;
        if process.ranks == 1 {
            return Ok(Cluster(Arc::new(Member { process, worker: None })));
        }
        let timeout = self.timeout.unwrap_or(TIMEOUT).clamp(TIMEOUTS[0], TIMEOUTS[1]);
        let roster = Arc::new(Roster { hosts: self.hosts, process, key: Key::of(&self.secret), timeout });
        let worker = Worker::start(connect(&roster)?, &roster)?;
        Ok(Cluster(Arc::new(Member { process, worker: Some(AssertUnwindSafe(worker)) })))
    }

    fn process(&self) -> Result<Portion> {
        let (hosts, ranks) = (&self.hosts, self.hosts.len());
        for (position, host) in hosts.iter().enumerate() {
            if !host
                .rsplit_once(':')
                .is_some_and(|(name, port)| !name.is_empty() && port.parse::<u16>().is_ok_and(|port| port > 0))
            {
                return refuse(format!("the host `{host}` is not `name:port`"));
            } else if position < MOST_RANKS && hosts[..position].contains(host) {
                return refuse(format!("the host `{host}` is listed twice, and each process needs a port of its own"));
            }
        }
        match self.rank {
            _ if ranks > MOST_RANKS => refuse(format!("it has {ranks} hosts, and may have {MOST_RANKS}")),
            // Each process would take itself for the whole cluster.
            Some(rank) if ranks == 0 => {
                refuse(format!("this process has the rank {rank}, but no hosts (PIPEWRIGHT_HOSTS)"))
            }
            Some(rank) if rank >= ranks => {
                refuse(format!("the ranks of its hosts are 0 to {}, and this process has {rank}", ranks - 1))
            }
            _ if ranks <= 1 => Ok(Portion::ALL),
            None => refuse("several hosts need a rank for this process (PIPEWRIGHT_RANK)".to_owned()),
            _ if self.secret.is_empty() => refuse("several hosts need a secret (PIPEWRIGHT_SECRET)".to_owned()),
            Some(rank) => Ok(Portion { rank, ranks }),
        }
    }
}

impl fmt::Debug for ClusterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { hosts, rank, timeout, .. } = self;
        f.debug_struct("ClusterBuilder")
            .field("hosts", hosts)
            .field("rank", rank)
            .field("timeout", timeout)
            .finish_non_exhaustive()
    }
}
