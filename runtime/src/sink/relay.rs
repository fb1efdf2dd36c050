//! Passes what workers make of their morsels to one consumer, in order.
//!
//! The lock guards only the queue. A worker that finds the next part there, and the consumer free, takes both out and
//! feeds it. The others leave their parts and go on, until too much waits.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::run::context::Context;

/// How often a paused worker looks whether the query has stopped.
const PATIENCE: Duration = Duration::from_millis(5);

pub(crate) struct Relay<T, C> {
    queue: Mutex<Queue<T, C>>,
    advanced: Condvar,
    room: Room,
}

/// The weight that may wait, in a unit of the user's choice. A turn weighs one besides its parts.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    Total(usize),
    PerThread(usize),
}

/// Where a part belongs. Turns count up from zero, and each must be ended by a last part.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub turn: usize,
    pub is_last: bool,
}

struct Queue<T, C> {
    /// `None` while it is being fed, and after it has failed.
    consumer: Option<C>,
    next: usize,
    waiting: BTreeMap<usize, Parts<T>>,
    weight: usize,
    sleepers: usize,
}

struct Parts<T> {
    /// Each with its weight.
    parts: VecDeque<(T, usize)>,
    is_complete: bool,
}

impl<T, C> Relay<T, C> {
    pub fn new(consumer: C, room: Room) -> Self {
        let queue = Queue { consumer: Some(consumer), ..Queue::default() };
        Self { queue: Mutex::new(queue), advanced: Condvar::new(), room }
    }

    /// Leaves a part with its weight, once there is room or it is wanted next. [`Self::feed`] must follow.
    pub fn put(&self, place: Place, part: Option<(T, usize)>, context: &Context) -> Result<()> {
        let weight = part.as_ref().map_or(0, |part| part.1);
        let room = || match self.room {
            Room::Total(room) => room,
            Room::PerThread(room) => room.saturating_mul(context.team().threads()),
        };
        let mut queue = lock(&self.queue);
        while (queue.next != place.turn || queue.consumer.is_none())
            && queue.weight + queue.waiting.len() + weight > room()
        {
            context.check()?;
            queue.sleepers += 1;
            queue = self.advanced.wait_timeout(queue, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
            queue.sleepers -= 1;
        }
        queue.weight += weight;
        let turn = queue.waiting.entry(place.turn).or_insert(Parts { parts: VecDeque::new(), is_complete: false });
        turn.parts.extend(part);
        turn.is_complete = place.is_last;
        Ok(())
    }

    /// Feeds the consumer all parts that are due, unless another thread is doing so.
    pub fn feed(&self, context: &Context, mut consume: impl FnMut(&mut C, T) -> Result<()>) -> Result<()> {
        let mut queue = lock(&self.queue);
        let Some(mut consumer) = queue.consumer.take() else { return Ok(()) };
        loop {
            let part = queue.pop();
            if queue.sleepers > 0 {
                self.advanced.notify_all();
            }
            let Some(part) = part else { break };
            drop(queue);
            context.check()?;
            consume(&mut consumer, part)?;
            queue = lock(&self.queue);
        }
        queue.consumer = Some(consumer);
        Ok(())
    }

    /// After a run that has not failed.
    pub fn finish(&self) -> C {
        let queue = take(&self.queue);
        assert!(queue.waiting.is_empty(), "every turn was ended");
        queue.consumer.expect("only a failure drops the consumer")
    }
}

impl<T, C> Queue<T, C> {
    fn pop(&mut self) -> Option<T> {
        loop {
            let turn = self.waiting.get_mut(&self.next)?;
            if let Some((part, weight)) = turn.parts.pop_front() {
                self.weight -= weight;
                return Some(part);
            }
            if !turn.is_complete {
                return None;
            }
            self.waiting.remove(&self.next);
            self.next += 1;
        }
    }
}

impl<T, C> Default for Queue<T, C> {
    fn default() -> Self {
        Self { consumer: None, next: 0, waiting: BTreeMap::new(), weight: 0, sleepers: 0 }
    }
}
