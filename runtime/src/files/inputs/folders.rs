//! Folders that are named `key=value`, and the files among a data set's that are no data.

use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::base::text::escaped;

/// Hive's value for none.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values of the folders in a file's path.
pub(super) fn of(path: &str) -> Vec<(String, Option<String>)> {
    // A `%` that starts no escape stays.
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from);
    let folders = path.rsplit_once(std::path::is_separator).unwrap_or_default().0.split(std::path::is_separator);
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    pairs.map(|(key, value)| (decoded(key), (value != NULL).then(|| decoded(value)))).collect()
}

/// The folder that [`of`] reads as these.
pub(crate) fn name(key: &str, value: Option<&str>) -> String {
    // Spark takes each escape for a character, so letters beyond ASCII stay as they are.
    let encoded = |text: &str, is_reserved: bool| {
        let mut name = String::new();
        for (position, letter) in text.char_indices() {
            let bytes = &text[position..position + letter.len_utf8()];
            let is_safe = letter.is_ascii_alphanumeric()
                || "-_.~".contains(letter)
                || !letter.is_ascii() && escaped(bytes) == bytes;
            if is_safe && !(is_reserved && position == 0) {
                name.push(letter)
            } else {
                name.extend(bytes.bytes().map(percent_encode_byte))
            }
        }
        name
    };
    let value = value.map_or_else(|| NULL.to_owned(), |value| encoded(value, [NULL, "NULL"].contains(&value)));
    format!("{}={value}", encoded(key, key.starts_with('.')))
}

/// Whether a directory as a source leaves out the file or folder of this name.
pub(crate) fn is_hidden(name: &str, is_folder: bool) -> bool {
    name.starts_with('.') || name.starts_with('_') && !(is_folder && name.contains('=')) || is_marker(name)
}

/// Whether it is known as one that writers leave beside their data, which a wildcard does not match.
pub(crate) fn is_marker(name: &str) -> bool {
    ["_SUCCESS", "_metadata", "_common_metadata", "_temporary"].contains(&name)
        || ["_committed_", "_started_"].iter().any(|start| name.starts_with(start))
        || name.starts_with('.') && name.ends_with(".crc")
        || name.ends_with("_$folder$")
}

/// What is wrong with reading all the files of a directory that holds this folder.
pub(crate) fn table_problem(folder: &str) -> Option<&'static str> {
    ["_delta_log", ".hoodie"].contains(&folder).then_some(
        "it is a Delta or Hudi table, whose log says which of its files are current: name those, or a glob for all",
    )
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// As in a shell, a wildcard matches no `/`, and no hidden file.
pub(crate) const GLOB_OPTIONS: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// Whether a path that a glob matches has a marker in it which the glob does not spell out.
pub(crate) fn has_marker(path: &str, pattern: &str) -> bool {
    let is_spelt = |name: &str| pattern.split(std::path::is_separator).any(|part| part == name);
    path.split(std::path::is_separator).any(|name| is_marker(name) && !is_spelt(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_key_and_value_is_one_folder_and_reads_back() {
        let mut random = fastrand::Rng::with_seed(16);
        let parts = ["a", "/", "\\", "..", "=", "%", "%41", " ", "é", "\u{202E}", "\n", "NULL", super::NULL, "*", ":"];
        for _ in 0..2000 {
            let mut text = || String::from_iter((0..random.usize(..3)).map(|_| parts[random.usize(..parts.len())]));
            let (key, value) = (text(), Some(text()).filter(|value| value != "a"));
            let name = super::name(&key, value.as_deref());
            assert!(
                !name.contains(['/', '\\', '\n', '\u{202E}', '*', ':']) && !super::is_hidden(&name, true),
                "{name}"
            );
            assert_eq!(super::of(&format!("data/{name}/x=y.csv")), [(key, value)]);
        }
    }
}
