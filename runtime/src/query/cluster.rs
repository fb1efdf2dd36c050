//! A query's turn on its cluster.

use std::any::TypeId;

use super::{Plan, Query};
use crate::base::error::{Error, ErrorKind, Result};
#[cfg(feature = "cluster")]
use crate::cluster::Cluster;
use crate::run::claims::Claim;
use crate::run::context::Context;
use crate::run::link::Link;
use crate::run::outline::Outline;
use crate::run::settings::Settings;
use crate::run::stop::Watch;

/// How the result is taken.
#[derive(Clone, Copy, Hash)]
pub(super) enum Way {
    /// Up to this many rows.
    Whole(usize),
    Own,
    #[cfg(any(feature = "parquet", feature = "__text"))]
    Written,
    Profile,
}

impl<P: Plan> Query<P> {
    /// Runs it together with the other processes of this cluster, which must run the same queries in the same order.
    ///
    /// [`run`](Self::run) and all else that returns rows gives every process the whole result. [`for_each`](Self::for_each)
    /// and a [`Sink`](crate::Sink) get this process's share, and a file's path names a folder with a part from each.
    /// The manual's `cluster.md` has the details. A query that is not `partitioned` does not build:
    ///
    /// ```compile_fail,E0080
    /// let cluster = pipewright::Cluster::from_env()?;
    /// pipewright::query! { from n in 0..10 }.on_cluster(&cluster).run()?;
    /// # Ok::<(), pipewright::Error>(())
    /// ```
    #[cfg(feature = "cluster")]
    pub fn on_cluster(self, cluster: &Cluster) -> Self {
        const { assert!(P::IS_PARTITIONED, "`on_cluster` needs a query with `partitioned` before its first clause") };
        on_cluster_if_partitioned(self, cluster)
    }

    /// On a cluster, `run` gets its turn, and fails if it does in any process.
    #[inline]
    pub(super) fn attend<T>(&self, way: Way, run: impl FnOnce(Option<&dyn Link>) -> Result<T>) -> Result<T> {
        if const { !(cfg!(feature = "cluster") && P::IS_PARTITIONED) } {
            return run(None);
        }
        let (mut run, mut output) = (Some(run), None);
        let once = &mut |link: Option<&dyn Link>| run.take().map(|run| run(link)).transpose().map(|made| output = made);
        attend(&self.settings, (typeid::of::<P>(), self.own), way, once)?;
        Ok(output.expect("a query that has not failed has run"))
    }
}

/// For tests, which take queries of both kinds.
#[cfg(feature = "cluster")]
pub fn on_cluster_if_partitioned<P: Plan>(mut query: Query<P>, cluster: &Cluster) -> Query<P> {
    query.settings.cluster = P::IS_PARTITIONED.then(|| cluster.network());
    query
}

/// No two places in a program have a plan of one type.
fn attend(
    settings: &Settings,
    (plan, outlines): (TypeId, &[Outline]),
    way: Way,
    run: &mut dyn FnMut(Option<&dyn Link>) -> Result<()>,
) -> Result<()> {
    let Some(cluster) = &settings.cluster else { return run(None) };
    cluster.run(Watch::new(settings), &mut |link| {
        if let Some(link) = link {
            let shown = format!("one that begins with `{}`", outlines[0].lines().next().unwrap_or_default().1);
            let advice = "all must run the same queries in the same order";
            link.claim(Claim::same("the query that they run", &(plan, settings.tuning), shown).advising(advice));
            let shown = match way {
                Way::Whole(usize::MAX) => "all rows".to_owned(),
                Way::Whole(_) => "one row".to_owned(),
                Way::Own => "its share".to_owned(),
                #[cfg(any(feature = "parquet", feature = "__text"))]
                Way::Written => "a write".to_owned(),
                Way::Profile => "a profile".to_owned(),
            };
            link.claim(Claim::same("what they take of the result", &way, shown));
        }
        run(link)
    })
}

/// A query that is a source has the settings of the outer one, and each process would see only its own shards.
pub(super) fn check_inner(settings: &Settings, context: &Context) -> Result<()> {
    let message = "a query that is a source runs where the outer query does: move `on_cluster` to that";
    let is_lost = settings.cluster.is_some() && context.settings().cluster.is_none();
    if is_lost { Err(Error::new(ErrorKind::InvalidArgument, message)) } else { Ok(()) }
}
