//! What the thread of a query and the one that runs timely tell each other.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::ThreadId;

use super::failure;
use super::messages::{PACKET_BYTES, Packet, Signal, Time, query_of, start_of};
use crate::base::error::Error;
use crate::run::link::Portion;

/// The cost of the packets that may be on their way to one process, from all others and from each.
const ALL_WINDOWS: usize = 1 << 23;
const WINDOWS: [usize; 2] = [1 << 18, 1 << 21];

pub(super) enum Command {
    Send(Packet),
    /// This process has sent all that it has for the steps before this one.
    Advance(Time),
    Signal(usize, Signal),
}

#[derive(Default)]
pub(super) struct Peer {
    pub inbox: VecDeque<(Time, Packet)>,
    /// The cost of the packets from it that it has had no credit for, and of those among them that have left the inbox.
    unpaid: usize,
    owed: usize,
    /// Of the packets to it that it has given no credit for.
    pub in_flight: usize,
    /// The queries whose failure it is yet to note.
    pub untold: BTreeSet<u64>,
    pub is_lost: bool,
}

pub(super) struct Mailbox {
    pub state: Mutex<State>,
    pub changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub commands: Vec<Command>,
    /// By rank.
    pub peers: Vec<Peer>,
    pub window: usize,
    /// All packets of the steps before this one have arrived.
    pub frontier: Time,
    /// The latest step for which a lower rank has rows enough.
    pub satisfied: Option<Time>,
    /// The number of the query whose turn it is, and of the next that asks for one.
    pub serving: u64,
    pub tickets: u64,
    /// Those that failed before their turn.
    pub abandoned: BTreeSet<u64>,
    /// The thread that has the turn.
    pub holder: Option<ThreadId>,
    /// Of the queries that have not ended here.
    failures: BTreeMap<u64, Arc<OnceLock<Error>>>,
    /// Losses that the worker has not passed on, since the packets before them come first.
    pub losses: Vec<(usize, Error)>,
    /// The first that it has.
    pub broken: Option<Error>,
    pub is_closing: bool,
}

impl Mailbox {
    pub fn new(Portion { ranks, .. }: Portion) -> Self {
        let (peers, window) =
            ((0..ranks).map(|_| Peer::default()).collect(), (ALL_WINDOWS / ranks).clamp(WINDOWS[0], WINDOWS[1]));
        Self { state: Mutex::new(State { peers, window, ..State::default() }), changed: Condvar::new() }
    }
}

impl State {
    /// It is set by the first failure that another process reports, or by a loss.
    pub fn failure_of(&mut self, query: u64) -> Arc<OnceLock<Error>> {
        let failure = self.failures.entry(query).or_default();
        self.broken.iter().for_each(|error| _ = failure.set(error.clone()));
        Arc::clone(failure)
    }

    pub fn arrive(&mut self, time: Time, packet: Packet) {
        let (from, most) = (packet.rank, self.window + 2 * PACKET_BYTES);
        let Some(peer) = self.peers.get_mut(from).filter(|peer| !peer.is_lost) else { return };
        peer.unpaid += packet.cost();
        if peer.unpaid > most {
            return self.lose(from, failure(format!("rank {from} has sent more than this process had room for")));
        }
        peer.inbox.push_back((time, packet));
        self.drop_stale(from);
    }

    /// The next packet from this rank, if it is of a step before `end`.
    pub fn receive(&mut self, from: usize, end: Time) -> Option<Packet> {
        let peer = &mut self.peers[from];
        let (_, packet) = peer.inbox.pop_front_if(|(time, _)| *time < end)?;
        peer.owed += packet.cost();
        if peer.owed >= self.window / 4 {
            let cost = std::mem::take(&mut peer.owed);
            peer.unpaid -= cost;
            self.commands.push(Command::Signal(from, Signal::Credit(cost as u64)));
        }
        Some(packet)
    }

    /// A query that has failed leaves packets behind.
    fn drop_stale(&mut self, from: usize) {
        while self.receive(from, start_of(self.serving)).is_some() {}
    }

    pub fn hear(&mut self, from: usize, signal: Signal) {
        let Some(peer) = self.peers.get_mut(from) else { return };
        match signal {
            Signal::Heartbeat => {}
            Signal::Credit(cost) => peer.in_flight = peer.in_flight.saturating_sub(cost as usize),
            Signal::Satisfied(time) => self.satisfied = self.satisfied.max(Some(time)),
            Signal::Noted(query) => _ = peer.untold.remove(&query),
            Signal::Failed(query, error) => {
                if query >= self.serving {
                    let _ = self.failure_of(query).set(error);
                }
                self.commands.push(Command::Signal(from, Signal::Noted(query)));
            }
        }
    }

    pub fn lose(&mut self, rank: usize, error: Error) {
        self.peers[rank].is_lost = true;
        self.failures.values().for_each(|failure| _ = failure.set(error.clone()));
        self.broken.get_or_insert(error);
    }

    /// Gives the turn to the next query that still wants it.
    pub fn pass_turn(&mut self) {
        self.serving += 1;
        while self.abandoned.remove(&self.serving) {
            self.serving += 1;
        }
        (self.holder, self.failures) = (None, self.failures.split_off(&self.serving));
        self.commands.push(Command::Advance(start_of(self.serving)));
        (0..self.peers.len()).for_each(|from| self.drop_stale(from));
        self.satisfied.take_if(|time| query_of(*time) < self.serving);
    }
}
