//! Connects each pair of processes: one calls those of lower rank, and is called by the others.
//!
//! Every handshake has a thread of its own, so one that never ends holds up no other.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::failure;
use super::secure::{Key, Reader, Writer, handshake};
use crate::base::error::{Error, Result};
use crate::base::hash::{WordHasher, digest};
use crate::base::text::escaped;
use crate::run::link::{MOST_RANKS, Portion};

/// Between two looks for a caller, and between two calls.
const LISTENING_PAUSE: Duration = Duration::from_millis(2);
const CALLING_PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(200)];

/// For one call and each message of its handshake.
const CALL_TIME: Duration = Duration::from_secs(5);

/// Beyond this many unfinished handshakes, the oldest is dropped. A real process then calls again.
const MOST_CALLERS: usize = MOST_RANKS;

pub(super) struct Roster {
    pub hosts: Vec<String>,
    pub process: Portion,
    pub key: Key,
    pub timeout: Duration,
}

impl Roster {
    pub fn name(&self, rank: usize) -> String {
        format!("rank {rank} ({})", escaped(&self.hosts[rank]))
    }
}

/// The first frame in each direction.
#[derive(Clone, Copy)]
struct Greeting {
    rank: u64,
    /// Digests.
    hosts: u64,
    program: u64,
    timeout_millis: u64,
    seed: u64,
}

pub(super) struct Connections {
    /// By rank.
    pub sockets: Vec<Option<(Reader, Writer)>>,
    /// The least of all processes.
    pub timeout: Duration,
    pub seed: u64,
}

enum Event {
    /// With the rank that was called, if one was.
    Greeted(Option<usize>, Greeting, Box<(Reader, Writer)>),
    NotReached(usize, String),
    Refused,
}

/// Its threads end once nobody takes the events.
struct Start {
    roster: Arc<Roster>,
    own: Greeting,
    events: Sender<Event>,
}

pub(super) fn connect(roster: &Arc<Roster>) -> Result<Connections> {
    let (Portion { rank, ranks }, deadline) = (roster.process, Instant::now() + roster.timeout);
    let unable = |what: &str, cause: io::Error| failure(format!("{} cannot {what}: {cause}", roster.name(rank)));
    let listener = listen(&roster.hosts[rank], deadline).map_err(|cause| unable("listen on its address", cause))?;
    let own = Greeting {
        rank: rank as u64,
        hosts: digest(&roster.hosts),
        program: program().map_err(|cause| unable("read its own program", cause))?,
        timeout_millis: roster.timeout.as_millis() as u64,
        seed: WordHasher::default().seed,
    };
    let (events, arrived) = channel();
    let start = Arc::new(Start { roster: Arc::clone(roster), own, events });
    for other in 0..rank {
        let start = Arc::clone(&start);
        spawn(move || start.call(other)).map_err(|cause| unable("start a thread", cause))?;
    }
    let mut peers = Vec::from_iter((0..ranks).map(|_| Err("it has not called".to_owned())));
    let (mut callers, mut refused) = (Callers::default(), 0);
    while (0..ranks).any(|other| other != rank && peers[other].is_err()) && Instant::now() < deadline {
        std::iter::from_fn(|| listener.accept().ok())
            .take(MOST_CALLERS / 8)
            .for_each(|(socket, _)| callers.answer(socket, &start));
        for event in arrived.recv_timeout(LISTENING_PAUSE).into_iter().chain(arrived.try_iter()) {
            match event {
                Event::Greeted(called, greeting, sockets) => {
                    let other = check_rank(roster, (own, greeting), called)?;
                    if peers[other].is_ok() {
                        return Err(failure(format!("two processes have the rank {other}")));
                    }
                    peers[other] = Ok((greeting, *sockets));
                }
                Event::NotReached(other, cause) => peers[other] = Err(cause),
                Event::Refused => refused += 1,
            }
        }
    }
    // Only now, so that all processes get to see it.
    let greetings = || peers.iter().flatten().map(|(greeting, _)| *greeting).chain([own]);
    if let Some(other) = greetings().find(|greeting| greeting.program != own.program) {
        let (other, own) = (roster.name(other.rank as usize), roster.name(rank));
        return Err(failure(format!("{other} runs another program than {own}: all processes need the same binary")));
    }
    let (timeout, seed) =
        (greetings().map(|it| it.timeout_millis).min(), greetings().fold(0, |seed, it| seed ^ it.seed));
    let absent = peers.iter().enumerate().filter(|&(other, _)| other != rank);
    let absent = Vec::from_iter(absent.filter_map(|(other, peer)| Some((other, &peer.as_ref().err()?[..]))));
    if !absent.is_empty() {
        return Err(not_started(roster, &absent, refused));
    }
    let sockets = peers.into_iter().map(|peer| peer.ok().map(|(_, sockets)| sockets)).collect();
    Ok(Connections { sockets, timeout: timeout.map_or(roster.timeout, Duration::from_millis), seed })
}

fn check_rank(roster: &Roster, (own, other): (Greeting, Greeting), called: Option<usize>) -> Result<usize> {
    let (rank, name) = (other.rank as usize, roster.name(roster.process.rank));
    match called {
        _ if other.hosts != own.hosts => Err(failure(format!("rank {rank} has another list of hosts than {name}"))),
        Some(called) if called != rank => {
            Err(failure(format!("the address of {} leads to rank {rank}", roster.name(called))))
        }
        None if !(roster.process.rank + 1..roster.process.ranks).contains(&rank) => {
            Err(failure(format!("{name} was called by rank {rank}, which is not above it")))
        }
        _ => Ok(rank),
    }
}

fn not_started(roster: &Roster, absent: &[(usize, &str)], refused: usize) -> Error {
    let ((first, cause), timeout) = (absent[0], roster.timeout);
    let more = if absent.len() > 1 { format!("; nor have {} more", absent.len() - 1) } else { String::new() };
    let refused = if refused > 0 { format!("; {refused} calls did not prove the secret") } else { String::new() };
    failure(format!("{} has not joined the cluster within {timeout:?}: {cause}{more}{refused}", roster.name(first)))
}

/// A new host's name may not be known at once.
fn listen(address: &str, deadline: Instant) -> io::Result<TcpListener> {
    let addresses = loop {
        match address.to_socket_addrs() {
            Err(_) if Instant::now() < deadline => thread::sleep(CALLING_PAUSES[1]),
            resolved => break Vec::from_iter(resolved?),
        }
    };
    if addresses.iter().any(|address| address.ip().is_unspecified()) {
        return Err(io::Error::other("list the address by which the others reach it"));
    }
    let listener = TcpListener::bind(&addresses[..])?;
    listener.set_nonblocking(true).map(|()| listener)
}

/// It tells mistakes apart, and need not resist a forger, who would have the secret.
fn program() -> io::Result<u64> {
    let (mut file, mut checksum) =
        (BufReader::with_capacity(1 << 18, File::open(std::env::current_exe()?)?), crc32fast::Hasher::new());
    let mut len = 0_u32;
    while let bytes @ [_, ..] = file.fill_buf()? {
        checksum.update(bytes);
        let read = bytes.len();
        file.consume(read);
        len = len.wrapping_add(read as u32);
    }
    Ok(u64::from(len) << u32::BITS | u64::from(checksum.finalize()))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name("pipewright-start".to_owned()).spawn(work).map(drop)
}

/// The sockets whose handshakes have not ended, oldest first.
#[derive(Default)]
struct Callers(VecDeque<Weak<TcpStream>>);

impl Callers {
    fn answer(&mut self, socket: TcpStream, start: &Arc<Start>) {
        let (socket, start) = (Arc::new(socket), Arc::clone(start));
        self.0.retain(|socket| socket.strong_count() > 0);
        self.hang_up(MOST_CALLERS - 1);
        self.0.push_back(Arc::downgrade(&socket));
        // Without a thread, the caller is hung up on.
        let _ = spawn(move || {
            let greeted = socket.try_clone().and_then(|socket| start.greet(socket, false));
            drop(socket);
            let _ = start
                .events
                .send(greeted.map_or(Event::Refused, |(greeting, sockets)| Event::Greeted(None, greeting, sockets)));
        });
    }

    fn hang_up(&mut self, kept: usize) {
        let oldest = self.0.drain(..self.0.len().saturating_sub(kept));
        oldest.filter_map(|socket| socket.upgrade()).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}

impl Drop for Callers {
    fn drop(&mut self) {
        self.hang_up(0);
    }
}

impl Start {
    fn call(&self, rank: usize) {
        let mut pause = CALLING_PAUSES[0];
        loop {
            let greet = |socket| {
                self.greet(socket, true)
                    .map_err(|cause| format!("it has not proved the secret, which may differ ({cause})"))
            };
            match self.dial(rank).map_err(|cause| cause.to_string()).and_then(greet) {
                Ok((greeting, sockets)) => {
                    return drop(self.events.send(Event::Greeted(Some(rank), greeting, sockets)));
                }
                Err(cause) => match self.events.send(Event::NotReached(rank, cause)) {
                    Ok(()) => thread::sleep(pause),
                    Err(_) => return,
                },
            }
            pause = CALLING_PAUSES[1].min(pause + pause / 4);
        }
    }

    fn dial(&self, rank: usize) -> io::Result<TcpStream> {
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        for address in self.roster.hosts[rank].to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CALL_TIME));
        }
        outcome
    }

    /// The caller speaks first, so a stranger is told nothing.
    fn greet(&self, socket: TcpStream, is_caller: bool) -> io::Result<(Greeting, Box<(Reader, Writer)>)> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(CALL_TIME))?;
        let (mut reader, mut writer) = handshake(socket, &self.roster.key, is_caller)?;
        let Greeting { rank, hosts, program, timeout_millis, seed } = self.own;
        let (own, mut frame) =
            ([rank, hosts, program, timeout_millis, seed].map(u64::to_le_bytes), vec![0; Reader::ROOM]);
        if is_caller {
            writer.write(own.as_flattened())?;
            // The other end may now count this connection, so it must not be given up for another.
            reader.socket().set_read_timeout(Some(self.roster.timeout))?;
        }
        let len = reader.read(&mut frame)?;
        if !is_caller {
            writer.write(own.as_flattened())?;
        }
        let words = <[[u8; 8]; 5]>::try_from(frame[..len].as_chunks().0).map_err(io::Error::other)?;
        let [rank, hosts, program, timeout_millis, seed] = words.map(u64::from_le_bytes);
        Ok((Greeting { rank, hosts, program, timeout_millis, seed }, Box::new((reader, writer))))
    }
}
