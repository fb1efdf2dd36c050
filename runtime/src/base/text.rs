//! Keeps users' text from acting on a terminal or a picture.

/// Spells out the characters that would move a terminal's cursor or turn its text around, or that XML forbids.
pub(crate) fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
        {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Text from a file, for a message: quoted, escaped and not too long.
#[cfg(feature = "arrow")]
pub(crate) fn quoted(text: &str) -> String {
    const MOST: usize = 80;
    format!(
        "{:?}{}",
        text.chars().take(MOST).collect::<String>(),
        if text.chars().nth(MOST).is_some() { ".." } else { "" }
    )
}
