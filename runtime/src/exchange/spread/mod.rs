//! A `partitioned` query on several processes.
//!
//! Each runs a stage over the rows that it has, and fills the exchange with blocks of its own. All then learn how much
//! each has made, choose the same route for those blocks, and move them. The order of a stage's rows is that of rank 0's,
//! then rank 1's, and so on.

mod keys;
pub(crate) mod peers;
mod routes;
mod shuffle;

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use self::peers::{Peers, Topic};
use super::hash::Bits;
use super::result::Outlet;
use super::segment::Extent;
use super::sizes::Sizes;
use super::staged::Staged;
use super::stages::{Exchange, Run, surveyed_rows};
use crate::base::error::{Error, ErrorKind, Result};
use crate::memory::allowance::Loan;
use crate::operator::limit::Bounds;
use crate::run::claims::Claim;
use crate::run::context::Context;
use crate::run::link::{Link, Portion};
use crate::run::stop::Failure;

pub(super) struct Spread<'a> {
    pub peers: Peers<'a>,
    staged: &'a Staged<'a>,
    result: Sharing,
    /// By source: about how many rows it has in all processes.
    pub source_rows: Vec<usize>,
    /// The least that a task of any process could count on when the last stage ended.
    task_bytes: Cell<usize>,
    /// The number of subqueries in hand whose failure may turn out not to count, and one that all processes know of.
    deferrals: Cell<usize>,
    deferred: RefCell<Option<Failure>>,
}

/// How a process comes by its rows of the result.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    /// It takes those that it makes.
    Own,
    /// It sends those to all others.
    Sent,
    /// They have no encoding, so it gets all inputs of the last stage and makes every row.
    Repeated,
}

/// What a process tells the others at the end of a stage.
type Summary = ((usize, usize, usize, usize), Option<(usize, usize)>, Option<usize>, Vec<bool>, Option<(u8, String)>);

/// What a stage has left in this process, besides its blocks.
type Outcome = (Option<Failure>, Option<Bounds>, Option<(Vec<Bits>, Loan)>);

impl<'a> Spread<'a> {
    /// Makes sure that all processes are about to do the same.
    pub fn begin(
        link: &'a dyn Link,
        staged: &'a Staged<'a>,
        outlet: &Outlet<'_>,
        sizes: &mut Sizes,
        context: &Context,
    ) -> Result<Self> {
        let own = context.position(0);
        for (number, (text, evaluate)) in staged.parameters.iter().enumerate() {
            // Its failure shows where it is needed.
            let mut value = None;
            let _ = Failure::caught(&mut || evaluate().map(|evaluated| value = Some(evaluated)));
            let shown = value.map_or_else(|| "a failure".to_owned(), |value| value.to_string());
            link.claim(Claim::same(&format!("`{text}`"), &value, shown).about(own).about(number));
        }
        let mut rows = Vec::new();
        for (number, &(scan, is_shard)) in staged.sources.iter().enumerate() {
            rows.push(surveyed_rows(scan, context));
            let claims = if is_shard { None } else { scan.claims() };
            claims.into_iter().for_each(|claim| link.claim(claim.about(own).about(number)));
        }
        context.divide(false);
        let (peers, ranks) = (Peers::new(link), link.process().ranks);
        let all = peers.gather(Topic::Start, &(sizes.fan_out, rows))?;
        sizes.agree(all.iter().map(|(fan_out, _)| *fan_out).min().unwrap_or(ranks), ranks, link.seed());
        let rows_of = |(source, &(_, is_shard)): (usize, &(_, bool))| {
            let ranks = all.iter().take(if is_shard { ranks } else { 1 });
            ranks.filter_map(|(_, rows)| rows.get(source)).fold(0, |sum: usize, &rows| sum.saturating_add(rows))
        };
        let result = match (outlet.whole_rows, outlet.deliver) {
            (None, _) => Sharing::Own,
            (_, Some(_)) => Sharing::Sent,
            (_, None) => check_repeatable(staged, outlet).map(|()| Sharing::Repeated)?,
        };
        let (source_rows, (task_bytes, deferrals, deferred)) =
            (staged.sources.iter().enumerate().map(rows_of).collect(), Default::default());
        Ok(Self { peers, staged, result, source_rows, task_bytes, deferrals, deferred })
    }

    pub fn process(&self) -> Portion {
        self.peers.link.process()
    }

    pub fn shares_result(&self) -> bool {
        self.result == Sharing::Sent
    }

    /// Whether each process runs this stage over all rows.
    fn repeats(&self, stage: usize) -> bool {
        self.result == Sharing::Repeated && stage + 1 == self.staged.stages.len()
    }

    /// Whether this process does what only one must of this stage.
    pub fn is_first_for(&self, stage: usize) -> bool {
        self.process().rank == 0 || self.repeats(stage)
    }

    /// Runs this process's tasks of a stage. Gives their failure if it may turn out not to count.
    pub fn take_part(
        &self,
        number: usize,
        tasks: &mut dyn FnMut() -> Result<()>,
        run: &Run<'_>,
    ) -> Result<Option<Failure>> {
        let (stage, sources) = (&run.stages[number], self.staged.sources);
        if stage.is_single && !self.is_first_for(number) {
            return Ok(None);
        }
        let divide = |is_divided: bool| {
            let each = |&(source, pipeline): &(usize, usize)| {
                run.context.of(pipeline).divide(is_divided && !sources[source].1)
            };
            stage.sources.iter().for_each(each);
        };
        divide(!self.repeats(number));
        // A query that is a source takes steps of its own, and after its failure the processes are out of step.
        let may_defer =
            self.deferrals.get() > 0 && stage.sources.iter().all(|&(source, _)| sources[source].0.pusher().is_none());
        let outcome = if may_defer { Failure::caught(tasks) } else { tasks().map(Ok)? };
        divide(false);
        match outcome {
            Err(Failure::Error(error)) if self.peers.link.watch().check().is_err() => Err(error),
            outcome => Ok(outcome.err()),
        }
    }

    /// Tells the other processes what this one has made, and learns the same of them.
    pub fn end_stage(
        &self,
        exchange: &mut Exchange,
        (failure, bounds, hashes): Outcome,
        start: Instant,
        run: &Run<'_>,
    ) -> Result<()> {
        let (Portion { rank, ranks }, context, end) = (self.process(), run.booked(exchange.stage), Instant::now());
        for (number, (text, digest)) in self.staged.constants.iter().enumerate() {
            let advice = "give each process the same value in a variable";
            let claim =
                |digest| Claim::same(&format!("the value of `{text}`"), &digest, String::new()).advising(advice);
            digest().into_iter().for_each(|digest| self.peers.link.claim(claim(digest).about(number)));
        }
        let (extents, flags) =
            (exchange.partitions.iter().map(|partition| partition.extent), self.staged.deferrals.iter());
        let astray =
            extents.clone().enumerate().filter(|(partition, _)| partition % ranks != rank).map(|(_, it)| it.weight());
        let Extent { rows, bytes, .. } = extents.sum();
        let own: Summary = (
            (rows, bytes, astray.sum(), run.sizes.task_bytes()),
            bounds.map(|bounds| (bounds.start, bounds.end)),
            hashes.as_ref().map(|(hashes, _)| hashes.len()),
            flags.clone().map(|deferral| deferral.0.load(Relaxed)).collect(),
            failure.as_ref().map(|failure| failure.on_rank(rank)).map(|error| (error.kind() as u8, error.to_string())),
        );
        let all = self.peers.gather(Topic::Stage, &own)?;
        for (flag, is_set) in all.iter().flat_map(|summary| flags.clone().zip(&summary.3)) {
            flag.0.fetch_or(*is_set, Relaxed);
        }
        if let Some((kind, message)) = all.iter().find_map(|summary| summary.4.clone()) {
            return Err(
                self.raise(failure.unwrap_or(Failure::Error(Error::reported(ErrorKind::numbered(kind), message))))
            );
        }
        exchange.made =
            all.iter().map(|&((rows, bytes, ..), ..)| Extent { rows, bytes, ..Extent::default() }).collect();
        exchange.astray = all.iter().map(|summary| summary.0.2).sum();
        self.task_bytes.set(all.iter().map(|summary| summary.0.3).min().unwrap_or(0));
        if let Some((start, end)) = all.iter().find_map(|summary| summary.1) {
            self.trim(exchange, start..end, run)?;
        }
        if let Some((keys, hashes)) = all.iter().map(|summary| summary.2).sum::<Option<usize>>().zip(hashes) {
            exchange.keys = self.share_keys(keys, hashes, &context)?;
        }
        context.record(|recorder, pipeline| {
            recorder
                .add_to_part(pipeline, |part| (part.filling, part.moving) = (end - start, part.moving + end.elapsed()));
        });
        Ok(())
    }

    /// As [`Run::deferring`]. Any failure but that of a stage's tasks leaves the processes out of step.
    pub fn deferring(&self, fill: impl FnOnce() -> Result<Exchange>) -> Result<Result<Exchange, Failure>> {
        self.deferrals.update(|count| count + 1);
        let filled = fill();
        self.deferrals.update(|count| count - 1);
        filled.map(Ok).or_else(|error| self.deferred.take().map(Err).ok_or(error))
    }

    /// For a failure that all processes have at this point.
    pub fn raise(&self, mut failure: Failure) -> Error {
        if self.deferrals.get() == 0 {
            return failure.surface();
        }
        let error = failure.on_rank(self.process().rank);
        self.deferred.replace(Some(failure));
        error
    }
}

/// Every process must be able to make the same rows by itself.
fn check_repeatable(staged: &Staged<'_>, outlet: &Outlet<'_>) -> Result<()> {
    let mut sources =
        staged.stages.last().into_iter().flat_map(|stage| stage.sources).map(|&(source, _)| staged.sources[source]);
    let obstacle = match sources.all(|(scan, is_shard)| !is_shard && scan.may_be_attempted()) {
        true if staged.is_repeatable => return Ok(()),
        true => "would each get other values of its `each`",
        false => "cannot read their source either",
    };
    let message = format!(
        "rows of type `{}` cannot be sent to the other processes, which {obstacle}: derive `Record` for it, select \
         owned values such as a `String` for a `&str`, or take this process's rows with `for_each`",
        outlet.row_type
    );
    Err(Error::reported(ErrorKind::InvalidArgument, message))
}
