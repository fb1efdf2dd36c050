//! Streams a file that is one JSON array, with its brackets and its own commas replaced. Every line keeps its number.

use std::io::{self, Read};

use crate::files::format::invalid;

/// It is in no valid JSON.
pub(super) const SEPARATOR: u8 = 0x1E;

pub(super) struct Items<R> {
    text: R,
    name: String,
    /// What closes each bracket that is open.
    closers: Vec<u8>,
    line: usize,
    is_in_string: bool,
    is_escaped: bool,
    has_ended: bool,
}

impl<R: Read> Items<R> {
    pub fn new(text: R, name: String) -> Self {
        Self { text, name, closers: Vec::new(), line: 1, is_in_string: false, is_escaped: false, has_ended: false }
    }
}

impl<R: Read> Read for Items<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (length, mut at) = (self.text.read(buffer)?, 0);
        if length == 0 && !buffer.is_empty() && !self.has_ended {
            return Err(invalid(&self.name, "its array is never closed, so the file may be truncated").into());
        }
        let bytes = &mut buffer[..length];
        while let Some(stray) = memchr::memchr(SEPARATOR, &bytes[at..]) {
            (bytes[at + stray], at) = (0, at + stray);
        }
        for byte in bytes {
            // After such a fault the ends of the items are unknown, so no bad one can be set aside.
            let broken = |problem: &str| Err(invalid(format!("{}, line {}", self.name, self.line), problem).into());
            match *byte {
                b'\n' if self.is_in_string => return broken("a string is not closed on its line"),
                b'\n' => self.line += 1,
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b' ' | b'\t' | b'\r' => {}
                _ if self.has_ended => {
                    let problem = "text follows its array; a file is one array, or each line must be one JSON object";
                    return Err(invalid(&self.name, problem).into());
                }
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'[' if self.closers.is_empty() => (*byte, self.closers) = (b' ', vec![b']']),
                b',' if self.closers.len() == 1 => *byte = SEPARATOR,
                b'[' => self.closers.push(b']'),
                b'{' => self.closers.push(b'}'),
                b']' | b'}' if self.closers.pop() != Some(*byte) => return broken("its brackets do not match"),
                b']' if self.closers.is_empty() => (*byte, self.has_ended) = (SEPARATOR, true),
                _ => {}
            }
        }
        Ok(length)
    }
}
