//! The TPC-H queries that join, with their tables from the smallest to the largest.

#[path = "../join_orders.rs"]
mod join_orders;

fn main() -> pipewright_benches::Outcome {
    let setting = pipewright_benches::Setting::read()?;
    let db = &setting.tpch()?;
    setting.serve_tpch(|number| {
        join_orders::numbered! { number, db,
            2 => [r region, n nation, s supplier, p part, ps partsupp] [r region, n nation, s supplier, ps partsupp];
            3 => [c customer, o orders, l lineitem];
            5 => [r region, n nation, s supplier, c customer, o orders, l lineitem];
            7 => [n1 nation, n2 nation, s supplier, c customer, o orders, l lineitem];
            8 => [r region, n1 nation, n2 nation, s supplier, c customer, p part, o orders, l lineitem];
            9 => [n nation, s supplier, p part, ps partsupp, o orders, l lineitem];
            10 => [n nation, c customer, o orders, l lineitem];
            11 => [n nation, s supplier, ps partsupp];
            12 => [o orders, l lineitem];
            14 => [p part, l lineitem];
            16 => [p part, ps partsupp];
            17 => [p part, l lineitem];
            18 => [c customer, o orders, l lineitem];
            19 => [p part, l lineitem];
            20 => [n nation, s supplier];
            21 => [n nation, s supplier, o orders, l1 lineitem];
        }
    })
}
