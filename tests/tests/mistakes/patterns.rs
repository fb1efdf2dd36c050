//! rustc looks at these only in a file whose types are right.

use pipewright::query;

fn main() {}

enum Status {
    Open,
    Paid { at: i64 },
}

struct Invoice {
    id: u32,
    payer: Option<u32>,
    status: Status,
}

fn patterns_that_may_not_match(invoices: &[Invoice], pairs: &[(u8, Option<u8>)]) {
    let _ = query! { from Invoice { status: Status::Open, id, .. } in invoices select id };
    let _ = query! { from Invoice { payer: None, id, .. } in invoices select id };
    let _ = query! { from i in invoices let Status::Paid { .. } = i.status select i.id };
    let _ = query! { from (1, second) in pairs select second };
    let _ = query! { from (first, Some(unused)) in pairs select first };
}
