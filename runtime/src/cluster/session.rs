//! One query on a cluster of several. Each of its steps is one timestamp of the dataflow.

use std::mem::take;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::failure;
use super::mailbox::{Command, State};
use super::messages::{PACKET_BYTES, Packet, Signal, Time, start_of};
use super::worker::Worker;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hash::digest;
use crate::base::locks::lock;
use crate::memory::Bytes;
use crate::run::claims::Claim;
use crate::run::link::{Link, Portion, Traffic};
use crate::run::stop::{Failure, Watch};
use crate::run::team::is_busy;

/// How often a thread that waits looks whether its query has been stopped.
const PATIENCE: Duration = Duration::from_millis(5);

/// How long a query that has ended waits until the others know that, since its process may then exit.
const FAREWELL: Duration = Duration::from_secs(2);

/// A block is this large only if one row is.
const MOST_PARCEL_BYTES: usize = 1 << 30;

pub(super) fn run(worker: &Worker, watch: Watch, query: &mut dyn FnMut(Option<&dyn Link>) -> Result<()>) -> Result<()> {
    let session = Session::new(worker, watch)?;
    let outcome = Failure::caught(&mut || {
        session.take_turn()?;
        query(Some(&session))?;
        session.step(&mut Nothing)
    });
    let Err(failure) = outcome else {
        session.confirm();
        return Ok(());
    };
    let error = failure.on_rank(worker.process.rank);
    session.fail(&error);
    if let Failure::Panic(payload) = failure { resume_unwind(payload) } else { Err(error) }
}

struct Session<'a> {
    worker: &'a Worker,
    query: u64,
    watch: Watch,
    /// Of the next step.
    time: AtomicU64,
    has_satisfied: AtomicBool,
    claims: Mutex<Vec<Claim>>,
}

struct Nothing;

impl Traffic for Nothing {
    fn next(&mut self, _: usize) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn receive(&mut self, from: usize, _: Vec<u8>) -> Result<()> {
        Err(failure(format!("rank {from} is still at work on a query that has ended here")))
    }
}

/// One step's parcels to and from one rank.
#[derive(Default)]
struct Lane {
    /// With the bytes of it that have been sent.
    outgoing: Option<(Vec<u8>, usize)>,
    has_ended: bool,
    incoming: Vec<u8>,
}

impl Lane {
    fn next_packet(&mut self, to: usize, traffic: &mut dyn Traffic) -> Result<Option<Packet>> {
        let next =
            self.outgoing.take().map_or_else(|| Ok(traffic.next(to)?.map(|parcel| (parcel, 0))), |rest| Ok(Some(rest)));
        let Some((parcel, start)) = next? else {
            self.has_ended = true;
            return Ok(None);
        };
        if parcel.len() <= PACKET_BYTES {
            return Ok(Some(Packet { rank: to, is_last: true, bytes: parcel }));
        }
        check_size(parcel.len())?;
        let end = parcel.len().min(start + PACKET_BYTES);
        let packet = Packet { rank: to, is_last: end == parcel.len(), bytes: parcel[start..end].to_vec() };
        self.outgoing = (!packet.is_last).then_some((parcel, end));
        Ok(Some(packet))
    }

    fn take(&mut self, Packet { rank, is_last, bytes }: Packet, traffic: &mut dyn Traffic) -> Result<()> {
        check_size(self.incoming.len() + bytes.len())?;
        if self.incoming.is_empty() {
            self.incoming = bytes
        } else {
            self.incoming.extend(bytes)
        }
        if is_last { traffic.receive(rank, take(&mut self.incoming)) } else { Ok(()) }
    }
}

fn check_size(bytes: usize) -> Result<()> {
    let message = || format!("a row of more than {} cannot be sent to another process", Bytes(MOST_PARCEL_BYTES));
    if bytes > MOST_PARCEL_BYTES { Err(Error::new(ErrorKind::MemoryLimit, message())) } else { Ok(()) }
}

impl<'a> Session<'a> {
    /// It gets its number at once, so that the numbers stay those of the other processes even if it never gets its turn.
    fn new(worker: &'a Worker, mut watch: Watch) -> Result<Self> {
        let state = &mut *lock(&worker.mailbox.state);
        if state.holder.is_some_and(|holder| is_busy() || holder == thread::current().id()) {
            let message = "a query cannot run on a cluster from inside another query on it, since they take turns";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let query = state.tickets;
        (state.tickets, watch.elsewhere) = (query + 1, Some(state.failure_of(query)));
        Ok(Self {
            worker,
            query,
            watch,
            time: start_of(query).into(),
            has_satisfied: false.into(),
            claims: Mutex::default(),
        })
    }

    fn state(&self) -> MutexGuard<'a, State> {
        lock(&self.worker.mailbox.state)
    }

    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let Portion { rank, ranks } = self.worker.process;
        (1..ranks).map(move |ahead| (rank + ahead) % ranks)
    }

    fn wait(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.worker.mailbox.changed.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner).0
    }

    fn take_turn(&self) -> Result<()> {
        let mut state = self.state();
        while state.serving != self.query {
            self.watch.check()?;
            state = self.wait(state);
        }
        state.holder = Some(thread::current().id());
        self.watch.check()
    }

    /// Ends its turn, and waits for a moment while the others have not heard all.
    fn leave(&self, mut state: MutexGuard<'a, State>, is_unheard: impl Fn(&State) -> bool) {
        if state.serving == self.query {
            state.pass_turn()
        } else {
            _ = state.abandoned.insert(self.query)
        }
        self.worker.post(state);
        self.worker.mailbox.changed.notify_all();
        let (mut state, deadline) = (self.state(), Instant::now() + FAREWELL);
        while is_unheard(&state) && Instant::now() < deadline {
            state = self.wait(state);
        }
    }

    /// A process lets the frontier pass the query only once it has seen that all have succeeded.
    fn confirm(&self) {
        self.leave(self.state(), |state| state.frontier < start_of(self.query + 1) && state.broken.is_none());
    }

    /// A failure that came from another process is passed on too, since this one may leave before a third has heard.
    fn fail(&self, error: &Error) {
        let mut state = self.state();
        for other in self.others() {
            let peer = &mut state.peers[other];
            peer.untold.extend((!peer.is_lost).then_some(self.query));
            state.commands.push(Command::Signal(other, Signal::Failed(self.query, error.clone())));
        }
        self.leave(state, |state| state.peers.iter().any(|peer| !peer.is_lost && peer.untold.contains(&self.query)));
    }
}

impl Link for Session<'_> {
    fn process(&self) -> Portion {
        self.worker.process
    }

    fn seed(&self) -> u64 {
        digest(&(self.worker.seed, self.query))
    }

    fn watch(&self) -> &Watch {
        &self.watch
    }

    fn step(&self, traffic: &mut dyn Traffic) -> Result<()> {
        let (end, mut is_open): (Time, _) = (self.time.load(Relaxed) + 1, true);
        let mut lanes = Vec::from_iter((0..self.worker.process.ranks).map(|_| Lane::default()));
        let (mut packets, mut rooms) = (Vec::new(), Vec::new());
        loop {
            let mut state = self.state();
            let is_complete = loop {
                self.watch.check()?;
                self.others().for_each(|from| packets.extend(std::iter::from_fn(|| state.receive(from, end))));
                let room = |to: usize| Some((to, state.window.checked_sub(state.peers[to].in_flight + 1)?));
                rooms.extend(self.others().filter(|&to| !lanes[to].has_ended).filter_map(room));
                if !packets.is_empty() || !rooms.is_empty() || state.frontier >= end {
                    break state.frontier >= end;
                }
                state = self.wait(state);
            };
            self.worker.post(state);
            packets.drain(..).try_for_each(|packet: Packet| lanes[packet.rank].take(packet, traffic))?;
            if is_complete {
                self.time.store(end, Relaxed);
                self.has_satisfied.store(false, Relaxed);
                return Ok(());
            }
            for (to, room) in rooms.drain(..) {
                let mut cost = 0;
                while cost <= room.min(PACKET_BYTES)
                    && let Some(packet) = lanes[to].next_packet(to, traffic)?
                {
                    cost += packet.cost();
                    packets.push(packet);
                }
            }
            let mut state = self.state();
            for packet in packets.drain(..) {
                state.peers[packet.rank].in_flight += packet.cost();
                state.commands.push(Command::Send(packet));
            }
            if is_open && self.others().all(|to| lanes[to].has_ended) {
                state.commands.push(Command::Advance(end));
                is_open = false;
            }
            self.worker.post(state);
        }
    }

    fn satisfy(&self) {
        if !self.has_satisfied.swap(true, Relaxed) {
            let (mut state, Portion { rank, ranks }) = (self.state(), self.worker.process);
            state
                .commands
                .extend((rank + 1..ranks).map(|to| Command::Signal(to, Signal::Satisfied(self.time.load(Relaxed)))));
            self.worker.post(state);
        }
    }

    fn is_satisfied(&self) -> bool {
        self.state().satisfied == Some(self.time.load(Relaxed))
    }

    fn claim(&self, claim: Claim) {
        lock(&self.claims).push(claim);
    }

    fn take_claims(&self) -> Vec<Claim> {
        take(&mut lock(&self.claims))
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener};
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::cluster::Cluster;

    const PARCEL_BYTES: usize = 1 << 16;
    const PARCELS: usize = 300;

    /// Rank 0 sends, and rank 1 takes its time. They share the count of the parcels between them.
    struct Slow<'a> {
        left: usize,
        waiting: &'a AtomicUsize,
        most_waiting: usize,
    }

    impl Traffic for Slow<'_> {
        fn next(&mut self, _: usize) -> Result<Option<Vec<u8>>> {
            let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
            (self.left, self.most_waiting) = (left, self.most_waiting.max(self.waiting.fetch_add(1, Relaxed)));
            Ok(Some(vec![1; PARCEL_BYTES]))
        }

        fn receive(&mut self, _: usize, _: Vec<u8>) -> Result<()> {
            thread::sleep(Duration::from_millis(3));
            self.waiting.fetch_sub(1, Relaxed);
            Ok(())
        }
    }

    #[test]
    fn a_slow_receiver_holds_its_sender_back() {
        let listeners = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        let (hosts, waiting) = (listeners.map(|listener| listener.local_addr().unwrap()), &AtomicUsize::new(0));
        let member = |rank: usize| {
            let cluster = Cluster::builder().hosts(hosts).rank(rank).secret("a test").connect().unwrap();
            let mut slow = Slow { left: if rank == 0 { PARCELS } else { 0 }, waiting, most_waiting: 0 };
            cluster.network().run(Watch::default(), &mut |link| link.unwrap().step(&mut slow)).unwrap();
            slow.most_waiting
        };
        let most = thread::scope(|scope| (scope.spawn(|| member(1)), member(0)).1);
        // Two windows: one that the receiver is at work on, and the next.
        assert!(most * PARCEL_BYTES <= 5 << 20 && waiting.load(Relaxed) == 0, "{most}");
    }
}
