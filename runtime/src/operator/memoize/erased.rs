//! Stores a value of any type that borrows nothing.
//!
//! `dyn Any` does that under the bound `T: 'static`. But rustc does not look at lifetimes when it picks a method, so
//! that bound could not send a value that borrows from its row to another arm: it would refuse the query. The type
//! is therefore tested at run time, by its name, in which rustc prints every lifetime.
#![allow(unsafe_code)]

use std::any::{TypeId, type_name};
use std::cell::Cell;

pub(super) struct Erased(Box<dyn Typed>);

trait Typed: Send + Sync {
    fn id(&self) -> TypeId;
}

impl<T: Send + Sync> Typed for T {
    fn id(&self) -> TypeId {
        typeid::of::<T>()
    }
}

/// Remembers its last verdict, since reading a name takes longer than most expressions.
#[derive(Default)]
pub(super) struct Erasure(Cell<Option<(TypeId, bool)>>);

impl Erasure {
    /// Whether the type has no lifetime.
    #[inline]
    pub fn is_static<T>(&self) -> bool {
        let is_static = match self.0.get() {
            Some((id, is_static)) if id == typeid::of::<T>() => is_static,
            _ => is_static(type_name::<T>()),
        };
        self.0.set(Some((typeid::of::<T>(), is_static)));
        is_static
    }

    /// The function that erases a `T`, if that type has no lifetime.
    #[inline]
    pub fn of<T: Send + Sync>(&self) -> Option<fn(T) -> Erased> {
        self.is_static::<T>().then_some(|value| {
            // SAFETY: this changes only the lifetime bound of the pointee. A type without lifetimes is `'static`, and
            // types with one id have one name.
            Erased(unsafe { std::mem::transmute::<Box<dyn Typed + '_>, Box<dyn Typed>>(Box::new(value)) })
        })
    }
}

impl Erased {
    #[inline]
    pub fn get<T>(&self) -> Option<&T> {
        let value: &dyn Typed = &*self.0;
        // SAFETY: types with one id differ at most in their lifetimes, and the type of the value has none.
        (value.id() == typeid::of::<T>()).then(|| unsafe { &*std::ptr::from_ref(value).cast::<T>() })
    }
}

/// The standard library does not promise the form of a name, so no name is trusted unless these show their lifetimes.
fn is_static(name: &str) -> bool {
    struct Borrowing<'a>(#[expect(dead_code, reason = "only its name is read")] &'a ());
    struct Defaulted<T = Borrowing<'static>>(T);
    is_plain(name) && !is_plain(type_name::<Borrowing<'_>>()) && !is_plain(type_name::<Defaulted>())
}

/// Whether it has only paths, tuples and arrays. A closure or a trait object can borrow without showing it.
fn is_plain(name: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "_:<>,()[]; ".contains(character);
    name.chars().all(is_plain) && !name.contains("dyn ")
}

#[cfg(test)]
mod tests {
    use super::Erasure;

    fn is_stored<T: Send + Sync>(value: T) -> bool {
        Erasure::default().of().is_some_and(|erase| {
            let erased = erase(value);
            erased.get::<T>().is_some() && erased.get::<(T,)>().is_none()
        })
    }

    #[test]
    fn only_a_value_that_cannot_borrow_is_stored() {
        let text = String::from("a b");
        assert!(is_stored(text.clone()) && is_stored((Some(1_u128), [0.5; 3])) && is_stored(std::time::Instant::now()));
        assert!(!is_stored(text.as_str()) && !is_stored(text.split_once(' ')) && !is_stored(text.chars()));
        assert!(!is_stored(std::borrow::Cow::from(&text)) && !is_stored(|| text.len()));
        assert!(!is_stored(Box::new(&text) as Box<dyn Send + Sync + '_>));
        assert!(!is_stored((0..3).map(|_| text.len())) && !is_stored(async { text.len() }));
    }
}
