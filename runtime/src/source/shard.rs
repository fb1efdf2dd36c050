//! [`shard`]: a source of which each process of a cluster holds its own part.

#[cfg(feature = "cluster")]
use crate::typing::probe::Arm0;
use crate::typing::probe::Arm1;

/// Says that this process holds its own part of a source, and the other processes of its [`Cluster`](crate::Cluster) the rest.
///
/// The rows are those of rank 0, then those of rank 1, and so on. It takes any source, and is itself a source only of a
/// `partitioned` query.
///
/// ```
/// use pipewright::{Cluster, query, shard};
///
/// let cluster = Cluster::from_env()?;
/// let own = vec![cluster.rank(); 10];
/// let all = query! { partitioned from r in shard(&own) select count() }.on_cluster(&cluster).one()?;
/// assert_eq!(all as usize, 10 * cluster.processes());
/// # Ok::<(), pipewright::Error>(())
/// ```
#[cfg(feature = "cluster")]
pub fn shard<S>(source: S) -> Shard<S> {
    Shard(source)
}

/// The source that [`shard`] returns.
#[cfg(feature = "cluster")]
#[derive(Clone, Copy, Debug)]
pub struct Shard<S>(S);

macro_rules! shards {
    ($($(#[$only:meta])? $arm:ident $source:ty => $is_shard:literal, |$own:ident| $inner:expr;)*) => {$(
        $(#[$only])?
        #[allow(missing_docs, reason = "no part of the API")]
        impl<'a, S> $arm<&'a $source> {
            #[inline(always)]
            pub fn unsharded(&self) -> &'a S {
                let $own = *self.get();
                $inner
            }

            #[inline(always)]
            pub fn is_shard(&self) -> bool {
                $is_shard
            }
        }
    )*};
}

shards! {
    #[cfg(feature = "cluster")] Arm0 Shard<S> => true, |shard| &shard.0;
    #[cfg(feature = "cluster")] Arm0 &Shard<S> => true, |shard| &shard.0;
    Arm1 S => false, |source| source;
}
