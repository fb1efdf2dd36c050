//! [`Cluster`]: the connections between the processes that run a query together.
//!
//! | file | job |
//! | --- | --- |
//! | `connect`, `secure` | Open a socket to each other process, on which both prove the secret. |
//! | `wire` | Lends such a socket to timely, which would panic if it saw one fail. |
//! | `worker` | The thread that runs timely's dataflow. |
//! | `mailbox` | What that thread and a query's share. |
//! | `session` | One query's steps, and how it ends in all processes. |

pub(crate) mod builder;
mod connect;
mod mailbox;
mod messages;
mod secure;
mod session;
mod wire;
mod worker;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use self::builder::ClusterBuilder;
use self::worker::Worker;
use crate::base::error::{Error, ErrorKind, Result};
use crate::run::link::{Link, Network, Portion};
use crate::run::stop::Watch;

/// The processes that run `partitioned` queries together, through [`Query::on_cluster`](crate::Query::on_cluster).
///
/// Each runs the same program, and so the same queries in the same order. The queries of several threads take turns
/// as they come, so it is for you to make that order the same in every process.
/// A clone is the same cluster, which the process leaves when it drops the last one.
///
/// ```
/// use pipewright::{Cluster, query};
///
/// let cluster = Cluster::from_env()?;
/// let sum = query! { partitioned from n in 1..=1000_i64 select sum(n) }.on_cluster(&cluster).one()?;
/// assert_eq!(sum, 500_500);
/// # Ok::<(), pipewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Cluster(Arc<Member>);

struct Member {
    process: Portion,
    /// A cluster of one has none. A panic in a query ends that in all processes, and leaves nothing half done here.
    worker: Option<AssertUnwindSafe<Worker>>,
}

impl Cluster {
    /// Joins the cluster that the environment describes, and returns once all its processes have.
    ///
    /// | variable | value |
    /// | --- | --- |
    /// | `PIPEWRIGHT_HOSTS` | The `host:port` of each process, with commas between them. |
    /// | `PIPEWRIGHT_RANK` | The position of this process among those, from 0. |
    /// | `PIPEWRIGHT_SECRET` | See [`ClusterBuilder::secret`]. |
    /// | `PIPEWRIGHT_TIMEOUT` | Optional: [`ClusterBuilder::timeout`], in seconds. |
    ///
    /// With none of them set, it is a cluster of one that opens no socket.
    pub fn from_env() -> Result<Self, Error> {
        ClusterBuilder::from_env()?.connect()
    }

    /// For settings that do not come from the environment.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }

    /// The position of this process, from 0.
    pub fn rank(&self) -> usize {
        self.0.process.rank
    }

    /// The number of processes.
    pub fn processes(&self) -> usize {
        self.0.process.ranks
    }

    pub(crate) fn network(&self) -> Arc<dyn Network> {
        Arc::clone(&self.0) as _
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("rank", &self.rank()).field("processes", &self.processes()).finish()
    }
}

impl Network for Member {
    fn run(&self, watch: Watch, query: &mut dyn FnMut(Option<&dyn Link>) -> Result<()>) -> Result<()> {
        match &self.worker {
            Some(worker) => session::run(worker, watch, query),
            None => query(None),
        }
    }
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Cluster, message)
}
