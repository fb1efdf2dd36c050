//! The thread that runs timely: one dataflow, which routes packets to their ranks, and whose frontier says when a step is
//! complete. The stages stay on the query's own threads, since they borrow.

use std::cell::RefCell;
use std::io;
use std::mem::take;
use std::net::{Shutdown, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::allocator::TcpBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks, Push};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::InputHandle;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::operators::generic::Operator;
use timely::progress::Stamp;

use super::connect::{Connections, Roster};
use super::failure;
use super::mailbox::{Command, Mailbox, State};
use super::messages::{Packet, Signal, Signed, Time};
use super::wire::Wire;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::run::link::Portion;

/// Each process is heard this often within the timeout.
const HEARTBEATS: u32 = 8;

pub(super) struct Worker {
    pub process: Portion,
    pub seed: u64,
    pub mailbox: Arc<Mailbox>,
    thread: Option<JoinHandle<()>>,
    sockets: Vec<TcpStream>,
}

impl Worker {
    pub fn start(Connections { sockets, timeout, seed }: Connections, roster: &Arc<Roster>) -> Result<Self> {
        let (process, failed) =
            (roster.process, |cause| failure(format!("cannot start the cluster's threads: {cause}")));
        let (mailbox, mut own) = (Arc::new(Mailbox::new(process)), Vec::new());
        for (reader, _) in sockets.iter().flatten() {
            reader.socket().set_read_timeout(Some(roster.timeout)).map_err(failed)?;
            own.push(reader.socket().try_clone().map_err(failed)?);
        }
        let (shared, roster) = (Arc::clone(&mailbox), Arc::clone(roster));
        let run = move || {
            let wire = |(rank, sockets): (usize, Option<_>)| {
                let (mailbox, roster, worker) = (Arc::clone(&shared), Arc::clone(&roster), thread::current());
                Some(Wire::new(sockets?, [rank, process.rank], move |cause| {
                    let error =
                        failure(format!("{} is lost: {}", roster.name(rank), explained(&cause, roster.timeout)));
                    lock(&mailbox.state).losses.push((rank, error));
                    worker.unpark();
                }))
            };
            let wires = sockets.into_iter().enumerate().map(wire).collect();
            let cause = match catch_unwind(AssertUnwindSafe(|| serve(wires, process, &shared, timeout / HEARTBEATS))) {
                Ok(Ok(())) => return,
                Ok(Err(cause)) => cause.to_string(),
                Err(_) => "timely has panicked".to_owned(),
            };
            let error = failure(format!("the network of {} has stopped: {cause}", roster.name(process.rank)));
            (0..process.ranks).for_each(|rank| lock(&shared.state).lose(rank, error.clone()));
        };
        let thread = thread::Builder::new().name("pipewright-cluster".to_owned()).spawn(run).map_err(failed)?;
        Ok(Self { process, seed, mailbox, thread: Some(thread), sockets: own })
    }

    /// Unlocks the mailbox, and has its commands carried out.
    pub fn post(&self, state: MutexGuard<'_, State>) {
        let has_commands = !state.commands.is_empty();
        drop(state);
        self.thread.iter().filter(|_| has_commands).for_each(|thread| thread.thread().unpark());
    }
}

/// Each query has waited until the others had all that they need of it, so nothing is left to send.
impl Drop for Worker {
    fn drop(&mut self) {
        lock(&self.mailbox.state).is_closing = true;
        self.sockets.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

fn explained(cause: &io::Error, timeout: Duration) -> String {
    match cause.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => format!("it has been silent for {timeout:?}"),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => "its connection has closed".to_owned(),
        _ => format!("its connection has failed: {cause}"),
    }
}

/// Sends each packet where it says, and signs it with this rank.
struct ByRank(usize);

impl Distributor<Packet> for ByRank {
    fn partition<T: Clone, P: Push<Message<T, Packet>>>(
        &mut self,
        packet: &mut Packet,
        stamp: &Stamp<T>,
        pushers: &mut [P],
    ) {
        let to = std::mem::replace(&mut packet.rank, self.0);
        Message::push_at(packet, stamp.clone(), &mut pushers[to]);
    }

    fn flush<T: Clone, P: Push<Message<T, Packet>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

fn serve(wires: Vec<Option<Wire>>, process: Portion, mailbox: &Mailbox, heartbeat: Duration) -> io::Result<()> {
    let hooks = Hooks::default();
    let own = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    let (builders, threads) = initialize_networking_from_sockets(own, wires, process.rank, 1, hooks)?;
    // To drop it is to join them, which would panic a second time if they have.
    let threads = std::mem::ManuallyDrop::new(threads);
    builders.into_iter().for_each(|builder| run_dataflow(builder, process, mailbox, heartbeat));
    drop(std::mem::ManuallyDrop::into_inner(threads));
    Ok(())
}

fn run_dataflow(builder: TcpBuilder, Portion { rank, ranks }: Portion, mailbox: &Mailbox, heartbeat: Duration) {
    // The cores are for the query, and a worker without a clock never parks.
    let config = WorkerConfig::default().idle_spin(Duration::ZERO);
    let mut worker = timely::worker::Worker::new(config, Allocator::Tcp(builder.build()), Some(Instant::now()));
    let (mut input, arrivals) =
        (InputHandle::<Time, CapacityContainerBuilder<Packet>>::new(), Rc::new(RefCell::new((Vec::new(), 0))));
    let arrived = Rc::clone(&arrivals);
    worker.dataflow(|scope| {
        input.to_stream(scope).sink(DistributorPact(move |_| ByRank(rank)), "arrive", move |(packets, frontier)| {
            let (all, complete) = &mut *arrived.borrow_mut();
            packets.for_each(|time, packet| all.extend(time.least().map(|&time| (time, take(packet)))));
            *complete = frontier.frontier().first().copied().unwrap_or(Time::MAX);
        });
    });
    let (mut signals, mut heard) = worker.allocate::<Signed>(worker.new_identifier(), Rc::new([usize::MAX]));
    let mut beaten = Instant::now();
    loop {
        let mut state = lock(&mailbox.state);
        let (mut commands, losses) = (take(&mut state.commands), take(&mut state.losses));
        if state.is_closing {
            return;
        }
        drop(state);
        if beaten.elapsed() >= heartbeat {
            commands.extend(
                (0..ranks).filter(|&other| other != rank).map(|other| Command::Signal(other, Signal::Heartbeat)),
            );
            beaten = Instant::now();
        }
        for command in commands {
            match command {
                Command::Send(mut packet) => input.send_batch(&mut packet),
                Command::Advance(time) => input.advance_to(time),
                Command::Signal(to, signal) => signals[to].send(Signed(rank, signal)),
            }
        }
        worker.step();

        let (packets, frontier) = arrivals.replace_with(|(_, frontier)| (Vec::new(), *frontier));
        let mut state = lock(&mailbox.state);
        let mut has_news = !packets.is_empty() || frontier != state.frontier || !losses.is_empty();
        // A process that fails says so before it lets the frontier pass, and before it leaves.
        while let Some(Signed(from, signal)) = heard.recv() {
            has_news |= !matches!(signal, Signal::Heartbeat);
            state.hear(from, signal);
        }
        packets.into_iter().for_each(|(time, packet)| state.arrive(time, packet));
        state.frontier = frontier;
        losses.into_iter().for_each(|(rank, error)| state.lose(rank, error));
        let is_idle = state.commands.is_empty();
        drop(state);
        if has_news {
            mailbox.changed.notify_all();
        }
        // A signal activates no operator. Whatever has arrived since the step has unparked this thread, though.
        if is_idle {
            worker.step_or_park(Some(heartbeat.saturating_sub(beaten.elapsed())));
        }
    }
}
