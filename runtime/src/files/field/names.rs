//! When two names are the same: those of columns and fields, and those of an enum's variants.

/// What is left of a name when letter case, spaces and punctuation are ignored. One that is all marks keeps them.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    let is_marks = !name.contains(char::is_alphanumeric);
    name.chars()
        .filter(move |character| character.is_alphanumeric() || is_marks && !character.is_whitespace())
        .flat_map(char::to_lowercase)
}

/// The marks that tell a value from others with the same letters and digits, each with the number of those before it.
fn meaningful_marks(text: &str) -> Vec<(usize, char)> {
    const ANYWHERE: &str = "<>=≤≥≠±$€£¥♯♭";
    /// These mean something in `A+`, `C# developer` and `-1`, and only join the words of `in-store` or `in - store`.
    const AT_AN_END: &str = "+-#*~?′⁺⁻";
    let is_number = text.chars().find(|character| character.is_alphanumeric()).is_some_and(char::is_numeric);
    let (mut marks, mut count, mut rest) = (Vec::new(), 0, text);
    while !rest.is_empty() {
        let (gap, after) = rest.split_at(rest.find(char::is_alphanumeric).unwrap_or(rest.len()));
        let before = &text[..text.len() - rest.len()];
        let is_space = |character: char| character.is_whitespace() || character == '_';
        let joins = count > 0 && !after.is_empty() && gap.starts_with(is_space) == gap.ends_with(is_space);
        let precedes_digit = after.starts_with(char::is_numeric);
        for mark in gap.chars().map(|mark| if "−–—‐‑".contains(mark) { '-' } else { mark }) {
            let negates = mark == '!' && count == 0;
            // `1.5 mg`, `.5 mg` and `1-5 mg` are not `15 mg` or `5 mg`, though `TLS 1.2` is `Tls12`.
            let parts_digits = is_number && precedes_digit && (count == 0 || before.ends_with(char::is_numeric));
            if ANYWHERE.contains(mark) || negates || !joins && AT_AN_END.contains(mark) {
                marks.push((count, mark));
            } else if parts_digits && ".,-/:".contains(mark) {
                marks.push((count, if mark == ',' { '.' } else { mark }));
            }
        }
        let word = after.find(|character: char| !character.is_alphanumeric()).unwrap_or(after.len());
        (count, rest) = (count + after[..word].chars().count(), &after[word..]);
    }
    marks
}

/// The position of an enum's variant.
pub fn variant(text: &str, names: &[&str]) -> Result<usize, String> {
    let is_similar = |name: &str| folded(name).eq(folded(text)) && meaningful_marks(name) == meaningful_marks(text);
    let mut similar = (0..names.len()).filter(|&index| is_similar(names[index]));
    let found =
        names.iter().position(|name| *name == text).or_else(|| similar.next().filter(|_| similar.next().is_none()));
    found.ok_or_else(|| format!("is none of {}", names.join(", ")))
}
