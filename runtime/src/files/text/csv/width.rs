//! How many fields a row has.

use super::header::Header;
use super::records::RawField;
use crate::base::text::quoted;

/// A separator too many, as in an unquoted `1,250`, pushes an empty last value over the end. So only
/// the header or all the first rows can show that rows go on after the last name.
pub(super) struct Width {
    /// Less than those that are named only if rows may be short.
    pub least: usize,
    pub named: usize,
    /// Those after these are blank.
    filled: usize,
    most: usize,
}

impl Width {
    /// `rows` are the widths of the first ones.
    pub fn new(header: &Header, least: usize, rows: &[usize]) -> Self {
        let named = header.names.len();
        let usual = rows.iter().copied().filter(|&fields| fields >= named).min().unwrap_or(header.width);
        let is_habit = rows.iter().filter(|&&fields| fields == usual).count() > 1;
        Self { least, named, filled: usual.min(header.width), most: header.width.max(if is_habit { usual } else { 0 }) }
    }

    #[inline(always)]
    pub fn fits(&self, fields: &[RawField<'_>]) -> bool {
        fields.len() == self.named
            || (self.least..=self.most).contains(&fields.len())
                && fields.iter().skip(self.filled).all(|field| field.is_blank())
    }

    /// Of a record that does not fit.
    pub fn problem(&self, found: usize, record: &[u8], has_header: bool) -> String {
        let (named, text) = (self.named, quoted(String::from_utf8_lossy(record).trim_end()));
        let fix = if found > named { "; a value with the separator in it needs quotes" } else { "" };
        let measure = if has_header { "header" } else { "struct" };
        format!("the {measure} has {named} fields, and this row has {found}: {text}{fix}")
    }
}
