//! Compares results with the official answers at scale 1, as `tpchgen` ships them.

use tpchgen::q_and_a::answers_sf1::answer;

/// Text must match once trimmed, and numbers to the cent, give or take one.
pub fn check(query: usize, printed: &str) -> Result<(), String> {
    // DuckDB also computes this value from tpchgen's data, where the shipped answer is 348406.02.
    let official = if query == 17 { Some("avg_yearly\n348406.05") } else { answer(query as i32) };
    let expected: Vec<_> = official.ok_or("there is no official answer")?.trim().lines().skip(1).collect();
    let found = super::cells(printed);
    if found.len() != expected.len() {
        return Err(format!("expected {} rows, and found {}", expected.len(), found.len()));
    }
    for (number, (mut row, line)) in found.into_iter().zip(expected).enumerate() {
        // The shipped keys of Q11 have lost their last two digits.
        if query == 11 {
            row[0] = &row[0][..row[0].len().saturating_sub(2)];
        }
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        if row.len() != cells.len() || !row.iter().zip(&cells).all(|(found, expected)| agree(found, expected)) {
            return Err(format!("row {}: expected {cells:?}, and found {row:?}", number + 1));
        }
    }
    Ok(())
}

fn agree(found: &str, expected: &str) -> bool {
    let cents = |cell: &str| cell.parse::<f64>().map(|number| (number * 100.0).round());
    found == expected || matches!((cents(found), cents(expected)), (Ok(a), Ok(b)) if (a - b).abs() <= 1.0)
}
