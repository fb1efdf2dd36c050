//! The fields for an NDJSON file.

use super::text::{Guess, settle};
use super::{Description, wanted};
use crate::base::error::Result;
use crate::files::field::{Field, Fields, Kind, MOST_LEVELS, Type};
use crate::files::inputs::{Entry, Input};
use crate::files::text::Options;
use crate::files::text::blocks::Blocks;
use crate::files::text::json::{Framing, Ndjson, members};
use crate::files::text::spelling::Spelling;

/// An object inside a row with more keys than this is taken for a map.
const MOST_KEYS: usize = 200;

/// What is deeper becomes a JSON value, since rustc gives up on types that are nested far.
const MOST_STRUCT_LEVELS: usize = MOST_LEVELS / 8;

const BLOCK_BYTES: usize = 1 << 20;

/// The values at one place in all rows.
#[derive(Default)]
struct Seen {
    values: usize,
    has_null: bool,
    has_bool: bool,
    has_integer: bool,
    has_huge_integer: bool,
    has_float: bool,
    strings: Option<Guess>,
    items: Option<Box<Self>>,
    objects: usize,
    members: Vec<(String, Self)>,
    /// Of each key among those.
    positions: foldhash::HashMap<String, usize>,
    is_any: bool,
}

impl Seen {
    fn add(&mut self, value: &str, depth: usize, spelling: &Spelling<'_>) {
        self.values += 1;
        match value.as_bytes()[0] {
            b'n' => self.has_null = true,
            _ if self.is_any => {}
            b'{' | b'[' if depth > MOST_STRUCT_LEVELS => self.is_any = true,
            b'{' => {
                self.objects += 1;
                for (key, value) in members::of(value) {
                    let key = members::string(key).unwrap_or_default();
                    let position = self.positions.get(&*key).copied().unwrap_or_else(|| {
                        self.positions.insert(key.to_string(), self.members.len());
                        self.members.push((key.into_owned(), Self::default()));
                        self.members.len() - 1
                    });
                    self.members[position].1.add(value, depth + 1, spelling);
                }
                self.is_any = depth > 0 && self.members.len() > MOST_KEYS;
            }
            b'[' => {
                let items = self.items.get_or_insert_default();
                members::items(value).for_each(|item| items.add(item, depth + 1, spelling));
            }
            b'"' => self
                .strings
                .get_or_insert_with(|| Guess::new(false))
                .add(&members::string(value).unwrap_or_default(), spelling),
            b't' | b'f' => self.has_bool = true,
            _ if value.parse::<i64>().is_ok() => self.has_integer = true,
            _ if value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => self.has_huge_integer = true,
            _ => self.has_float = true,
        }
    }

    fn fields(&self) -> Fields {
        let field = |(key, seen): &(String, Self)| {
            let ty = seen.ty();
            wanted(key, Type { optional: ty.optional || seen.values < self.objects, ..ty })
        };
        self.members.iter().map(field).collect()
    }

    fn ty(&self) -> Type {
        let has_number = self.has_integer || self.has_float;
        let scalars = [self.has_bool, has_number, self.has_huge_integer, self.strings.is_some()]
            .into_iter()
            .filter(|&has| has)
            .count();
        let ty = match (scalars, &self.items, self.objects) {
            _ if self.is_any => serde_json::Value::file_type(),
            (0, Some(items), 0) => Type::of_list(items.ty()),
            (0, None, 1..) if !self.members.is_empty() => Type::of(Kind::Struct(self.fields())),
            (1, None, 0) if self.has_bool => bool::file_type(),
            (1, None, 0) if has_number => {
                Type::of(if self.has_float { f64::file_type() } else { i64::file_type() }.kind)
            }
            (1, None, 0) if let Some(strings) = &self.strings => strings.ty(),
            (_, None, 0) => String::file_type(),
            _ => serde_json::Value::file_type(),
        };
        Type { optional: ty.optional || self.has_null, ..ty }
    }
}

impl Description {
    pub(super) fn json(&mut self, entry: &Entry) -> Result<Fields> {
        let (mut blocks, options, mut rows) = (Blocks::open(entry, None)?, Options::default(), Seen::default());
        let (framing, spelling) = (Framing::of(&mut blocks)?, Spelling::new(&options, true)?);
        while let Some(block) = blocks.next(BLOCK_BYTES, &|bytes| framing.whole_records(bytes), &<[u8]>::len)? {
            framing
                .records(&block.bytes)
                .for_each(|(_, record)| rows.add(&String::from_utf8_lossy(record), 0, &spelling));
        }
        let mut fields = rows.fields();
        self.notes.extend(settle(&Ndjson::new(vec![Input::of(entry)]), &mut fields)?);
        Ok(fields)
    }
}
