//! A secure socket, as timely's network threads see it.
//!
//! They panic if a read or a write fails, and trust what they read. So they are given only whole messages whose headers
//! have been checked, and a lost connection ends as if the other process had said goodbye.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

use super::messages::PACKET_BYTES;
use super::secure::{Reader, Writer};
use crate::base::locks::lock;

/// The one that ends a stream is all zeros.
const HEADER_BYTES: usize = 6 * size_of::<u64>();

const MOST_MESSAGE_BYTES: usize = PACKET_BYTES + (1 << 10);

/// More than the dataflow has.
const CHANNELS: usize = 16;

/// One of timely's threads reads, and another writes.
#[derive(Clone)]
pub(super) struct Wire(Arc<(Mutex<Incoming>, Mutex<Writer>)>);

struct Incoming {
    reader: Reader,
    messages: Messages,
    /// It is called once, with the cause.
    on_loss: Option<Box<dyn FnOnce(io::Error) + Send>>,
}

/// The bytes that have arrived from one rank for another.
struct Messages {
    ranks: [usize; 2],
    buffer: Vec<u8>,
    /// The whole messages that timely has not read, and the end of the incomplete one after them.
    checked: Range<usize>,
    filled: usize,
}

impl Wire {
    pub fn new(
        (reader, writer): (Reader, Writer),
        [from, to]: [usize; 2],
        on_loss: impl FnOnce(io::Error) + Send + 'static,
    ) -> Self {
        let messages = Messages { ranks: [from, to], buffer: Vec::new(), checked: 0..0, filled: 0 };
        Self(Arc::new((
            Mutex::new(Incoming { reader, messages, on_loss: Some(Box::new(on_loss)) }),
            Mutex::new(writer),
        )))
    }
}

impl Messages {
    /// Reads frames until there is a whole message.
    fn fill(&mut self, mut read_frame: impl FnMut(&mut [u8]) -> io::Result<usize>) -> io::Result<()> {
        self.buffer.copy_within(self.checked.end..self.filled, 0);
        (self.filled, self.checked) = (self.filled - self.checked.end, 0..0);
        loop {
            match self.next_length() {
                Ok(Some(len)) if self.checked.end + len <= self.filled => self.checked.end += len,
                // The messages before a fault may say why the other process has left.
                _ if !self.checked.is_empty() => return Ok(()),
                next => {
                    next?;
                    self.buffer.resize(self.buffer.len().max(self.filled + Reader::ROOM), 0);
                    self.filled += read_frame(&mut self.buffer[self.filled..])?;
                }
            }
        }
    }

    /// Of the first message that has not been checked, once its header is there.
    fn next_length(&self) -> io::Result<Option<usize>> {
        let Some(header) = self.buffer[self.checked.end..self.filled].first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let field = |at: usize| usize::try_from(u64::from_be_bytes(header.as_chunks().0[at])).unwrap_or(usize::MAX);
        let [channel, source, target_lower, target_upper, length, seqno] = std::array::from_fn(field);
        let (header, [from, to]) =
            (MessageHeader { channel, source, target_lower, target_upper, length, seqno }, self.ranks);
        match header {
            MessageHeader { length: 0, .. } => Err(io::ErrorKind::UnexpectedEof.into()),
            MessageHeader { channel: ..CHANNELS, length: ..=MOST_MESSAGE_BYTES, .. }
                if (source, target_lower, target_upper) == (from, to, to + 1) =>
            {
                Ok(Some(header.required_bytes()))
            }
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "a message has a header that is not valid")),
        }
    }

    fn end(&mut self) {
        (self.buffer, self.checked, self.filled) = (vec![0; HEADER_BYTES], 0..HEADER_BYTES, HEADER_BYTES);
    }
}

impl Read for Wire {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Incoming { reader, messages, on_loss } = &mut *lock(&self.0.0);
        if messages.checked.is_empty()
            && on_loss.is_some()
            && let Err(cause) = messages.fill(|frame| reader.read(frame))
        {
            // This also frees a writer that waits for a frozen process.
            let _ = reader.socket().shutdown(Shutdown::Both);
            on_loss.take().into_iter().zip([cause]).for_each(|(report, cause)| report(cause));
            messages.end();
        }
        let len = (&messages.buffer[messages.checked.clone()]).read(out)?;
        messages.checked.start += len;
        Ok(len)
    }
}

/// The reader reports a loss, once it has passed on all that arrived before.
impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let writer = &mut *lock(&self.0.1);
        if writer.write(bytes).is_err() {
            let _ = writer.socket().shutdown(Shutdown::Write);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Wire {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let _ = lock(&self.0.1).socket().shutdown(how);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes that timely would get, if these arrived in frames of random lengths.
    fn passed(mut stream: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
        let (mut messages, mut all) =
            (Messages { ranks: [2, 1], buffer: Vec::new(), checked: 0..0, filled: 0 }, Vec::new());
        let mut frame = |out: &mut [u8]| match stream.read(&mut out[..random.usize(1..200)])? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            len => Ok(len),
        };
        while messages.fill(&mut frame).is_ok() {
            all.extend(&messages.buffer[messages.checked.clone()]);
            assert!(messages.buffer.len() <= MOST_MESSAGE_BYTES + HEADER_BYTES + Reader::ROOM);
        }
        all
    }

    #[test]
    fn timely_gets_only_whole_messages_for_this_process() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..2000 {
            let mut stream = Vec::new();
            for seqno in 0..5 {
                let (channel, length) = (random.usize(..4), random.usize(1..300));
                MessageHeader { channel, source: 2, target_lower: 1, target_upper: 2, length, seqno }
                    .write_to(&mut stream)
                    .unwrap();
                stream.resize(stream.len() + length, 7);
            }
            assert_eq!(passed(&stream, &mut random), stream);
            let at = random.usize(..stream.len());
            if random.bool() {
                stream[at] = random.u8(..)
            } else {
                stream.truncate(at)
            }
            let passed = passed(&stream, &mut random);
            let mut rest = &passed[..];
            while let Some(header) = MessageHeader::try_read(rest) {
                assert_eq!((header.source, header.target_lower, header.target_upper), (2, 1, 2));
                rest = &rest[header.required_bytes()..];
            }
            assert!(rest.is_empty() && stream.starts_with(&passed));
        }
    }
}
