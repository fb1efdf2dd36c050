//! What the processes send each other through timely.

use std::io::Write;

use timely::bytes::arc::Bytes;
use timely::communication::Bytesable;
use timely::container::Accountable;
use timely::dataflow::channels::ContainerBytes;

use crate::base::error::{Error, ErrorKind};

/// A longer parcel is sent in several.
pub(super) const PACKET_BYTES: usize = 1 << 19;

/// Of a failure's message.
const TEXT_BYTES: usize = 1 << 14;

/// The number of a query on its cluster, above that of a step in it. It is timely's timestamp.
pub(super) type Time = u64;

pub(super) fn start_of(query: u64) -> Time {
    query << u32::BITS
}

pub(super) fn query_of(time: Time) -> u64 {
    time >> u32::BITS
}

/// Some bytes of a parcel.
#[derive(Clone, Default)]
pub(super) struct Packet {
    /// The rank that it goes to, and once it has arrived the one that it comes from.
    pub rank: usize,
    pub is_last: bool,
    pub bytes: Vec<u8>,
}

impl Packet {
    /// What it takes of its receiver's window.
    pub fn cost(&self) -> usize {
        self.bytes.len() + 128
    }
}

/// Timely takes an empty one for no packet at all.
impl Accountable for Packet {
    fn record_count(&self) -> i64 {
        (!self.bytes.is_empty()).into()
    }
}

impl ContainerBytes for Packet {
    fn from_bytes(bytes: Bytes) -> Self {
        let ([rank, is_last], bytes) =
            bytes.split_first_chunk().map_or(([u8::MAX; 2], &[][..]), |(head, rest)| (*head, rest));
        Self { rank: rank.into(), is_last: is_last != 0, bytes: bytes.to_vec() }
    }

    fn length_in_bytes(&self) -> usize {
        2 + self.bytes.len()
    }

    fn into_bytes<W: Write>(&self, out: &mut W) {
        let written = out.write_all(&[self.rank as u8, self.is_last.into()]).and_then(|()| out.write_all(&self.bytes));
        written.expect("timely has made room for its length");
    }
}

/// It belongs to no step, and so goes past the dataflow.
#[derive(Clone)]
pub(super) enum Signal {
    Heartbeat,
    /// The receiver has dealt with packets of this cost.
    Credit(u64),
    /// See [`Link::satisfy`](crate::run::link::Link::satisfy).
    Satisfied(Time),
    /// The query with this number has failed.
    Failed(u64, Error),
    /// That has arrived.
    Noted(u64),
}

/// With the rank that it comes from.
pub(super) struct Signed(pub usize, pub Signal);

impl Signed {
    const HEAD_BYTES: usize = 11;

    fn parts(&self) -> ([u8; 3], u64, String) {
        let (tag, number, error) = match &self.1 {
            Signal::Heartbeat => (0, 0, None),
            &Signal::Credit(cost) => (1, cost, None),
            &Signal::Satisfied(time) => (2, time, None),
            Signal::Failed(query, error) => (3, *query, Some(error)),
            &Signal::Noted(query) => (4, query, None),
        };
        let mut text = error.map(Error::to_string).unwrap_or_default();
        text.truncate(text.floor_char_boundary(TEXT_BYTES));
        ([self.0 as u8, tag, error.map_or(0, |error| error.kind() as u8)], number, text)
    }
}

impl Bytesable for Signed {
    fn from_bytes(bytes: Bytes) -> Self {
        let Some((&[rank, tag, kind, ref number @ ..], text)) = bytes.split_first_chunk::<{ Self::HEAD_BYTES }>()
        else {
            return Self(0, Signal::Heartbeat);
        };
        let error = || Error::reported(ErrorKind::numbered(kind), String::from_utf8_lossy(text).into_owned());
        let signal = match (tag, u64::from_le_bytes(*number)) {
            (1, cost) => Signal::Credit(cost),
            (2, time) => Signal::Satisfied(time),
            (3, query) => Signal::Failed(query, error()),
            (4, query) => Signal::Noted(query),
            _ => Signal::Heartbeat,
        };
        Self(rank.into(), signal)
    }

    fn length_in_bytes(&self) -> usize {
        Self::HEAD_BYTES + self.parts().2.len()
    }

    fn into_bytes<W: Write>(&self, out: &mut W) {
        let (head, number, text) = self.parts();
        out.write_all(&[&head[..], &number.to_le_bytes(), text.as_bytes()].concat())
            .expect("timely has made room for its length");
    }
}
