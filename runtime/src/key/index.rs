//! Looks values up in the index of a field: constants, the keys of other rows, and the words of a join.
//!
//! The macro offers every such value to every field. The last arms here do nothing, for a field without an index or a
//! value of another type.

use std::ops::Bound;

use super::encoder::KeyEncoder;
use super::encoding::Number;
use super::interner::Interner;
use crate::encoding::distinct::{Strings, ValueList};
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Arm4, Peeled, probe};
use crate::typing::text::AsText;
use crate::value::word::{Word, convert_word};

/// A scan is quicker than a lookup of more than one in this many of its rows.
pub(crate) const ROWS_PER_SEEK: usize = 8;

/// A field that its source may be able to find rows by.
pub trait Index: Sync {
    /// The most keys that are worth looking up; none if the field has no index.
    fn most_keys(&self) -> usize;

    /// Follows a run of [`Seek::seek`]. If those were not all keys that matter, they are forgotten.
    fn end_keys(&self, are_complete: bool);
}

pub trait HasKey {
    type Key: ?Sized;
}

pub trait Seek<Q: ?Sized>: Index {
    fn seek(&self, key: &Q);

    /// For a field that is an `Option` of the key.
    fn seek_some(&self, key: &Q) {
        self.seek(key);
    }

    /// Says that no key outside the range matters.
    fn seek_range(&self, _range: (Bound<&Q>, Bound<&Q>)) {}
}

/// How a field is compared with a constant.
#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    Below { inclusive: bool },
    Above { inclusive: bool },
}

impl Comparison {
    fn seek<Q: ?Sized>(self, index: &impl Seek<Q>, constant: Option<&Q>) {
        let Some(key) = constant else { return };
        let end = |inclusive| if inclusive { Bound::Included(key) } else { Bound::Excluded(key) };
        match self {
            Self::Equal => (index.seek(key), index.end_keys(true)).1,
            Self::Below { inclusive } => index.seek_range((Bound::Unbounded, end(inclusive))),
            Self::Above { inclusive } => index.seek_range((end(inclusive), Bound::Unbounded)),
        }
    }
}

/// What a kernel has made of the keys of another source's rows.
#[derive(Default)]
pub struct SoughtKeys {
    pub(crate) count: usize,
    /// Whether their type is none that the index takes.
    pub(crate) is_refused: bool,
}

impl<'a, T: ?Sized, P> Arm0<Peeled<'a, T, P>> {
    #[inline(always)]
    pub fn in_index<F>(&self, field: &'a F) -> Arm0<Sought<'a, F, T>> {
        probe(Sought(field, self.get().value))
    }
}

/// A field, and a value that may be missing.
pub struct Sought<'a, F, T: ?Sized>(&'a F, Option<&'a T>);

// This arm gives a literal the type of the key.
impl<F: HasKey<Key = T> + Seek<T>, T: ?Sized> Arm0<Sought<'_, F, T>> {
    pub fn seek_constant(&self, comparison: Comparison) {
        comparison.seek(self.get().0, self.get().1);
    }

    #[inline]
    pub fn seek_key(&self, sought: &mut SoughtKeys) {
        self.get().1.into_iter().for_each(|key| self.get().0.seek(key));
        sought.count += 1;
    }
}

impl<F: HasKey<Key: AsText> + Seek<str>, T: AsText + ?Sized> Arm1<Sought<'_, F, T>> {
    pub fn seek_constant(&self, comparison: Comparison) {
        comparison.seek(self.get().0, self.get().1.map(T::as_text));
    }

    #[inline]
    pub fn seek_key(&self, sought: &mut SoughtKeys) {
        self.get().1.into_iter().for_each(|key| self.get().0.seek(key.as_text()));
        sought.count += 1;
    }
}

impl<F: HasKey<Key = K> + Seek<K>, K: Word, T: Word<Family = K::Family>> Arm2<Sought<'_, F, T>> {
    #[inline]
    pub fn seek_key(&self, sought: &mut SoughtKeys) {
        self.get().1.and_then(|&key| converted(key)).into_iter().for_each(|key| self.get().0.seek(&key));
        sought.count += 1;
    }
}

impl<F: HasKey<Key = Option<T>> + Seek<T>, T> Arm3<Sought<'_, F, T>> {
    pub fn seek_constant(&self, comparison: Comparison) {
        if let (Comparison::Equal, &Sought(field, Some(key))) = (comparison, self.get()) {
            field.seek_some(key);
            field.end_keys(true);
        }
    }

    #[inline]
    pub fn seek_key(&self, sought: &mut SoughtKeys) {
        self.get().1.into_iter().for_each(|key| self.get().0.seek_some(key));
        sought.count += 1;
    }
}

impl<F, T: ?Sized> Arm4<Sought<'_, F, T>> {
    pub fn seek_constant(&self, _: Comparison) {}

    pub fn seek_key(&self, sought: &mut SoughtKeys) {
        sought.is_refused = true;
    }
}

/// The equal value of another type, if there is one.
fn converted<T: Word, K: Word>(value: T) -> Option<K> {
    value.word_as::<K>().and_then(with_word)
}

/// A narrow type has no value for most words.
fn with_word<K: Word>(word: i64) -> Option<K> {
    Some(K::from_word(word)).filter(|key| key.to_word() == word)
}

/// A field's index, as one that takes the words of a join's key.
pub struct KeyIndex<'a> {
    pub(crate) index: &'a dyn Index,
    /// The words ascend.
    pub(crate) seek: Box<SeekWords<'a>>,
}

type SeekWords<'a> = dyn Fn(&[i64]) + Sync + 'a;

impl<'a, F: HasKey<Key = K> + Seek<K>, K: Word, T: Word<Family = K::Family>, P>
    Arm0<(&'a F, &KeyEncoder<Number<T>, P>)>
{
    pub fn key_index(&self) -> Option<KeyIndex<'a>> {
        let field = self.get().0;
        // A word may stand for a value that `T` cannot hold, which two wider inputs share.
        let seek = move |words: &[i64]| {
            let keys = words.iter().filter_map(|&word| convert_word::<T, K>(word));
            keys.filter_map(with_word).for_each(|key| field.seek(&key));
        };
        Some(KeyIndex { index: field, seek: Box::new(seek) })
    }
}

impl<'a, F: HasKey<Key: AsText> + Seek<str>, P> Arm0<(&'a F, &'a KeyEncoder<Interner<Strings>, P>)> {
    pub fn key_index(&self) -> Option<KeyIndex<'a>> {
        Some(of_interned(self.get().0, &self.get().1.encoding, F::seek))
    }
}

impl<'a, F: HasKey<Key = S::Item> + Seek<S::Item>, S: ValueList, P> Arm1<(&'a F, &'a KeyEncoder<Interner<S>, P>)> {
    pub fn key_index(&self) -> Option<KeyIndex<'a>> {
        Some(of_interned(self.get().0, &self.get().1.encoding, F::seek))
    }
}

impl<'a, F, S: ValueList<Item: Sized>, P> Arm2<(&'a F, &'a KeyEncoder<Interner<S>, P>)>
where
    F: HasKey<Key = Option<S::Item>> + Seek<S::Item>,
{
    pub fn key_index(&self) -> Option<KeyIndex<'a>> {
        Some(of_interned(self.get().0, &self.get().1.encoding, F::seek_some))
    }
}

impl<'a, F, E> Arm3<(&'a F, &E)> {
    #[inline(always)]
    pub fn key_index(&self) -> Option<KeyIndex<'a>> {
        None
    }
}

fn of_interned<'a, F: Index, S: ValueList>(
    field: &'a F,
    values: &'a Interner<S>,
    seek: fn(&F, &S::Item),
) -> KeyIndex<'a> {
    let seek = move |words: &[i64]| {
        values.visit(&mut |code, value| {
            if words.binary_search(&code.into()).is_ok() {
                seek(field, value);
            }
        });
    };
    KeyIndex { index: field, seek: Box::new(seek) }
}
