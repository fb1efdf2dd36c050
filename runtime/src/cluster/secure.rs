//! A socket on which both ends have proved the secret, and whose *frames* are encrypted: the Noise protocol, from `snow`.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use snow::{HandshakeState, StatelessTransportState};

/// The keys of a connection come from a fresh exchange, so a secret that leaks later opens no recording.
const PROTOCOL: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";

const TAG_BYTES: usize = 16;

/// A public key and a tag. Nothing more is read from a stranger.
const HANDSHAKE_BYTES: usize = 32 + TAG_BYTES;

const FRAME_BYTES: usize = u16::MAX as usize;

pub(super) struct Key([u8; 32]);

impl Key {
    pub fn of(secret: &[u8]) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, secret);
        Self(digest.as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }
}

pub(super) struct Reader {
    socket: BufReader<TcpStream>,
    cipher: Arc<StatelessTransportState>,
    nonce: u64,
    frame: Box<[u8]>,
}

pub(super) struct Writer {
    socket: TcpStream,
    cipher: Arc<StatelessTransportState>,
    nonce: u64,
    frame: Box<[u8]>,
}

fn refused(cause: snow::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// The first message could be a replay, so the other end has proved the secret only once a frame of its own is read.
pub(super) fn handshake(mut socket: TcpStream, key: &Key, is_caller: bool) -> io::Result<(Reader, Writer)> {
    let start = || -> Result<HandshakeState, snow::Error> {
        let builder = snow::Builder::new(PROTOCOL.parse()?).prologue(b"pipewright")?.psk(0, &key.0)?;
        if is_caller { builder.build_initiator() } else { builder.build_responder() }
    };
    let (mut state, mut message) = (start().map_err(refused)?, [0; HANDSHAKE_BYTES + TAG_BYTES]);
    while !state.is_handshake_finished() {
        if state.is_my_turn() {
            let len = state.write_message(&[], &mut message).map_err(refused)?;
            socket.write_all(&message[..len])?;
        } else {
            socket.read_exact(&mut message[..HANDSHAKE_BYTES])?;
            state.read_message(&message[..HANDSHAKE_BYTES], &mut [0; HANDSHAKE_BYTES]).map_err(refused)?;
        }
    }
    let (cipher, frame) =
        (Arc::new(state.into_stateless_transport_mode().map_err(refused)?), Box::from([0; 2 + FRAME_BYTES]));
    let reader = Reader {
        socket: BufReader::new(socket.try_clone()?),
        cipher: Arc::clone(&cipher),
        nonce: 0,
        frame: Box::<[u8]>::clone(&frame),
    };
    Ok((reader, Writer { socket, cipher, nonce: 0, frame }))
}

impl Reader {
    /// The room that [`Self::read`] needs.
    pub const ROOM: usize = FRAME_BYTES;

    /// Gives the length of the next frame's contents.
    pub fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut len = [0; 2];
        self.socket.read_exact(&mut len)?;
        let frame = &mut self.frame[..u16::from_be_bytes(len).into()];
        self.socket.read_exact(frame)?;
        self.nonce += 1;
        self.cipher.read_message(self.nonce - 1, frame, out).map_err(refused)
    }

    pub fn socket(&self) -> &TcpStream {
        self.socket.get_ref()
    }
}

impl Writer {
    /// As one frame, if they fit.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        bytes.chunks(FRAME_BYTES - TAG_BYTES).try_for_each(|part| {
            let len = self.cipher.write_message(self.nonce, part, &mut self.frame[2..]).map_err(refused)?;
            self.nonce += 1;
            self.frame[..2].copy_from_slice(&(len as u16).to_be_bytes());
            self.socket.write_all(&self.frame[..2 + len])
        })
    }

    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }
}
