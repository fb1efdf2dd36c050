//! A proxy on loopback, which adds delay and faults to the requests for a server there.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What happens to a request.
pub enum Action {
    /// It goes to the server, after this delay.
    Pass(Duration),
    /// These bytes are the whole answer.
    Answer(Vec<u8>),
    /// The connection closes after this many bytes of the server's answer.
    Cut(usize),
}

/// Gets the request line and the headers.
type Rule = Box<dyn FnMut(&str) -> Action + Send>;

/// It lives as long as the process.
pub struct Proxy {
    /// Where it listens.
    pub address: SocketAddr,
    /// The request line and the headers of all so far.
    pub requests: Mutex<Vec<String>>,
    /// What the server has sent.
    pub bytes: AtomicUsize,
    rule: Mutex<Rule>,
    server: Option<SocketAddr>,
}

/// The value of a header.
pub fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().filter_map(|line| line.split_once(": ")).find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|it| it.1)
}

/// A whole answer. Each of the headers has its line end.
pub fn answer(status: &str, headers: &str, body: &[u8]) -> Action {
    Action::Answer(
        [format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat(),
    )
}

impl Proxy {
    /// It passes all requests at once. Without a server, a rule must answer them.
    pub fn start(server: Option<SocketAddr>) -> io::Result<Arc<Self>> {
        let (listener, rule) =
            (TcpListener::bind("127.0.0.1:0")?, Mutex::new(Box::new(|_: &str| Action::Pass(Duration::ZERO)) as Rule));
        let proxy = Arc::new(Self {
            address: listener.local_addr()?,
            requests: Mutex::default(),
            bytes: 0.into(),
            rule,
            server,
        });
        let shared = Arc::clone(&proxy);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = Arc::clone(&shared);
                std::thread::spawn(move || proxy.serve(&client).and_then(|()| client.shutdown(Shutdown::Both)));
            }
        });
        Ok(proxy)
    }

    /// Replaces the rule, and forgets the requests so far.
    pub fn set(&self, rule: impl FnMut(&str) -> Action + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
        self.requests.lock().unwrap().clear();
        self.bytes.store(0, Relaxed);
    }

    fn serve(self: Arc<Self>, mut client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let (mut requests, left) = (BufReader::new(client), Arc::new(AtomicUsize::new(usize::MAX)));
        let server = self.server.map(TcpStream::connect).transpose()?;
        if let Some(server) = &server {
            server.set_nodelay(true)?;
            let (proxy, from, to, left) =
                (Arc::clone(&self), server.try_clone()?, client.try_clone()?, Arc::clone(&left));
            std::thread::spawn(move || (proxy.relay(&from, &to, &left), to.shutdown(Shutdown::Both)));
        }
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if requests.read_line(&mut head)? == 0 {
                    return server.map_or(Ok(()), |server| server.shutdown(Shutdown::Both));
                }
            }
            let mut body = vec![0; header(&head, "content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
            requests.read_exact(&mut body)?;
            self.requests.lock().unwrap().push(head.clone());
            let action = self.rule.lock().unwrap()(&head);
            match action {
                Action::Answer(bytes) => client.write_all(&bytes).map(|()| head.clear())?,
                Action::Pass(delay) => std::thread::sleep(delay),
                Action::Cut(bytes) => left.store(bytes, Relaxed),
            }
            if let Some(mut server) = server.as_ref().filter(|_| !head.is_empty()) {
                server.write_all(&[head.as_bytes(), &body].concat())?;
            }
        }
    }

    fn relay(&self, mut from: &TcpStream, mut to: &TcpStream, left: &AtomicUsize) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 18];
        while let read @ 1.. = from.read(&mut buffer)?.min(left.load(Relaxed)) {
            self.bytes.fetch_add(read, Relaxed);
            let is_cut = left.fetch_sub(read, Relaxed) == read;
            to.write_all(&buffer[..read])?;
            if is_cut {
                break;
            }
        }
        Ok(())
    }
}

/// The manual's page that needs the feature `cloud`.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/data-sets.md")]
struct DataSets;
