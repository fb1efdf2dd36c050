//! One value in a line of CSV.

use super::csv::CsvStyle;
use crate::files::field::{Cell, Kind};
use crate::files::spelt::written;

#[inline(always)]
pub(super) fn push_cell(out: &mut Vec<u8>, cell: &Cell<'_>, kind: &Kind, style: CsvStyle) {
    match (cell, kind) {
        (Cell::Text(text), _) => push_text(out, text, style),
        // A spreadsheet takes a negative one for a formula.
        (Cell::Word(..0), Kind::Duration) => {
            let mut text = Vec::new();
            written::push_cell(&mut text, cell, kind);
            push_text(out, &String::from_utf8_lossy(&text), style);
        }
        (&Cell::Word(word), _) => written::push_word(out, word, kind),
        _ => written::push_cell(out, cell, kind),
    }
}

const SEPARATES: u8 = 1;
const QUOTE: u8 = 2;
const NOT_ASCII: u8 = 4;

/// By byte. Every separator is quoted, since a reader in another locale splits at another one.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b',' | b';' | b'\t' | b'|' | b'\r' | b'\n' => SEPARATES,
            b'"' => QUOTE,
            0x80.. => NOT_ASCII,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
pub(super) fn push_text(out: &mut Vec<u8>, text: &str, style: CsvStyle) {
    let classes = text.bytes().fold(0, |classes, byte| classes | CLASSES[usize::from(byte)]);
    let is_formula = style == CsvStyle::Spreadsheet && is_formula(text);
    let is_plain = classes & (SEPARATES | QUOTE) == 0
        && text.starts_with(|first: char| !first.is_whitespace())
        && !text.ends_with(char::is_whitespace)
        && (classes & NOT_ASCII == 0 || !text.contains('\u{FEFF}'));
    if is_plain && !is_formula {
        return out.extend_from_slice(text.as_bytes());
    }
    out.push(b'"');
    if is_formula {
        out.push(b'\'');
    }
    if classes & QUOTE == 0 {
        out.extend_from_slice(text.as_bytes());
    } else {
        out.extend_from_slice(text.replace('"', "\"\"").as_bytes());
    }
    out.push(b'"');
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_quoted_where_a_reader_could_change_it() {
        let spelt = |text| {
            let mut out = Vec::new();
            super::push_text(&mut out, text, super::CsvStyle::Exact);
            String::from_utf8(out).unwrap()
        };
        let texts = ["a b", "é", "", " a", "a\u{A0}", "a;b", "a\"b", "a\u{FEFF}b"];
        let quoted = ["a b", "é", "\"\"", "\" a\"", "\"a\u{A0}\"", "\"a;b\"", "\"a\"\"b\"", "\"a\u{FEFF}b\""];
        assert_eq!(texts.map(spelt), quoted);
    }
}
