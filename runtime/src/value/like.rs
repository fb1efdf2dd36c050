//! SQL's `LIKE`.

use memchr::memmem::Finder;

/// A prepared pattern: `%` stands for any text and `_` for any one character.
///
/// The pattern is cut at each `%`. The first piece must start the text, the last must end it, and
/// taking the earliest match of each piece in between is enough, so there is no backtracking.
pub struct Pattern {
    first: Segment,
    middle: Vec<Segment>,
    /// `None` if there is no `%`.
    last: Option<Segment>,
}

enum Segment {
    Literal(Box<Finder<'static>>),
    /// `None` stands for any character.
    WithWildcards(Vec<Option<char>>),
}

impl Pattern {
    /// Prepares a pattern.
    pub fn new(pattern: &(impl AsRef<str> + ?Sized)) -> Self {
        Self::parse(pattern.as_ref(), None)
    }

    /// Prepares a pattern in which the character after `escape` stands for itself.
    pub fn with_escape(pattern: &(impl AsRef<str> + ?Sized), escape: char) -> Self {
        Self::parse(pattern.as_ref(), Some(escape))
    }

    fn parse(pattern: &str, escape: Option<char>) -> Self {
        let (mut pieces, mut piece, mut characters) = (Vec::new(), Vec::new(), pattern.chars());
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape => piece.push(characters.next().or(escape)),
                '%' => pieces.push(std::mem::take(&mut piece)),
                _ => piece.push(Some(character).filter(|_| character != '_')),
            }
        }
        let mut pieces = pieces.into_iter().chain([piece]);
        let first = Segment::new(pieces.next().unwrap_or_default());
        let last = pieces.next_back().map(Segment::new);
        Self { first, middle: pieces.filter(|piece| !piece.is_empty()).map(Segment::new).collect(), last }
    }

    /// Whether the whole of `text` matches.
    #[inline]
    pub fn matches(&self, text: &(impl AsRef<str> + ?Sized)) -> bool {
        self.run(text.as_ref()).is_some()
    }

    /// The longest word of a pattern such as `%one%two%`. The ends of a text tell sooner whether another can match.
    pub(crate) fn inner_word(&self) -> Option<&Finder<'static>> {
        let is_empty = |end: &Segment| end.literal().is_some_and(|word| word.needle().is_empty());
        let is_words = self.middle.iter().all(|piece| piece.literal().is_some());
        let longest = self.middle.iter().rev().filter_map(Segment::literal).max_by_key(|word| word.needle().len());
        longest.filter(|word| {
            word.needle().len() > 1 && is_words && is_empty(&self.first) && self.last.iter().all(is_empty)
        })
    }

    /// Whether a text matches such a pattern.
    pub(crate) fn has_words(&self, text: &[u8]) -> bool {
        let mut words = self.middle.iter().filter_map(Segment::literal);
        words.try_fold(text, |rest, word| word.find(rest).map(|start| &rest[start + word.needle().len()..])).is_some()
    }

    fn run(&self, text: &str) -> Option<()> {
        let rest = self.first.strip_from_start(text)?;
        let Some(last) = &self.last else { return rest.is_empty().then_some(()) };
        self.middle.iter().try_fold(last.strip_from_end(rest)?, |rest, piece| piece.skip_past(rest)).map(drop)
    }
}

// A literal is whole characters, so a match of its bytes starts and ends between characters.
impl Segment {
    fn new(piece: Vec<Option<char>>) -> Self {
        match piece.iter().copied().collect::<Option<String>>() {
            Some(text) => Self::Literal(Box::new(Finder::new(&text).into_owned())),
            None => Self::WithWildcards(piece),
        }
    }

    fn literal(&self) -> Option<&Finder<'static>> {
        if let Self::Literal(finder) = self { Some(finder) } else { None }
    }

    #[inline]
    fn strip_from_start<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(finder) => match finder.needle() {
                [] => Some(text),
                needle => text.as_bytes().starts_with(needle).then(|| &text[needle.len()..]),
            },
            Self::WithWildcards(wanted) => {
                let mut chars = text.chars();
                wanted.iter().all(|&wanted| accepts(wanted, chars.next())).then_some(chars.as_str())
            }
        }
    }

    #[inline]
    fn strip_from_end<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(finder) => match finder.needle() {
                [] => Some(text),
                needle => text.as_bytes().ends_with(needle).then(|| &text[..text.len() - needle.len()]),
            },
            Self::WithWildcards(wanted) => {
                let mut chars = text.chars();
                wanted.iter().rev().all(|&wanted| accepts(wanted, chars.next_back())).then_some(chars.as_str())
            }
        }
    }

    #[inline]
    fn skip_past<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(finder) => finder.find(text.as_bytes()).map(|start| &text[start + finder.needle().len()..]),
            Self::WithWildcards(_) => text.char_indices().find_map(|(start, _)| self.strip_from_start(&text[start..])),
        }
    }
}

fn accepts(wanted: Option<char>, found: Option<char>) -> bool {
    found.is_some_and(|found| wanted.is_none_or(|wanted| wanted == found))
}

#[cfg(test)]
mod tests {
    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skipped| by_definition(rest, &text[skipped..])),
            ['_', rest @ ..] => !text.is_empty() && by_definition(rest, &text[1..]),
            ['!', wanted, rest @ ..] | [wanted, rest @ ..] => {
                text.first() == Some(wanted) && by_definition(rest, &text[1..])
            }
        }
    }

    #[test]
    fn agrees_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut draw = |alphabet: &[char]| -> Vec<char> {
            (0..random.usize(0..7)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
        };
        for _ in 0..50_000 {
            let (pattern, text) = (draw(&['a', 'é', '%', '%', '_', '!']), draw(&['a', 'a', 'é', '%', '!']));
            let found =
                super::Pattern::with_escape(&String::from_iter(&pattern), '!').matches(&String::from_iter(&text));
            assert_eq!(found, by_definition(&pattern, &text), "{text:?} like {pattern:?}");
        }
    }
}
