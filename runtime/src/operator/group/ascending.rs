//! Groups whose rows come in the order of their keys. Each morsel's are complete, but for its first and its last.

use std::sync::Mutex;

use super::Groups;
use crate::aggregate::State;
use crate::base::locks::lock;

/// The place of each piece in the order of their keys. `None` if two have more than an end in common.
pub(super) fn places(keys: &[&[i64]], width: usize) -> Option<Vec<usize>> {
    let ends = |piece: usize| (&keys[piece][..width], &keys[piece][keys[piece].len() - width..]);
    let (mut order, mut places) = (Vec::from_iter(0..keys.len()), vec![0; keys.len()]);
    order.sort_unstable_by_key(|&piece| ends(piece));
    order.iter().enumerate().for_each(|(place, &piece)| places[piece] = place);
    order.windows(2).all(|pair| ends(pair[0]).1 <= ends(pair[1]).0).then_some(places)
}

/// Merges the groups that two pieces share, and deals the pieces evenly to the lists, in order.
pub(super) fn line_up<S: State>(
    mut pieces: Vec<Groups<S>>,
    places: &[usize],
    width: usize,
    lists: &[Mutex<Vec<Groups<S>>>],
) {
    let mut places = places.to_vec();
    for piece in 0..pieces.len() {
        while places[piece] != piece {
            let place = places[piece];
            pieces.swap(piece, place);
            places.swap(piece, place);
        }
    }
    for next in 1..pieces.len() {
        let [before, next] = pieces.get_disjoint_mut([next - 1, next]).expect("both are pieces");
        let last = before.states.len() - 1;
        if before.keys[last * width..] == next.keys[..width] {
            next.states[0].merge(std::mem::take(&mut before.states[last]));
            before.states.truncate(last);
            before.keys.truncate(last * width);
        }
    }
    let count = pieces.len();
    for (place, piece) in pieces.into_iter().enumerate() {
        lock(&lists[place * lists.len() / count]).push(piece);
    }
}
