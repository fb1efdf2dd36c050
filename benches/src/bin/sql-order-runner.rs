//! The TPC-H queries that join, with their tables in the order of the SQL's FROM lists.

#[path = "../join_orders.rs"]
mod join_orders;

fn main() -> pipewright_benches::Outcome {
    let setting = pipewright_benches::Setting::read()?;
    let db = &setting.tpch()?;
    setting.serve_tpch(|number| {
        join_orders::numbered! { number, db,
            2 => [p part, s supplier, ps partsupp, n nation, r region] [ps partsupp, s supplier, n nation, r region];
            3 => [c customer, o orders, l lineitem];
            5 => [c customer, o orders, l lineitem, s supplier, n nation, r region];
            7 => [s supplier, l lineitem, o orders, c customer, n1 nation, n2 nation];
            8 => [p part, s supplier, l lineitem, o orders, c customer, n1 nation, n2 nation, r region];
            9 => [p part, s supplier, l lineitem, ps partsupp, o orders, n nation];
            10 => [c customer, o orders, l lineitem, n nation];
            11 => [ps partsupp, s supplier, n nation];
            12 => [o orders, l lineitem];
            14 => [l lineitem, p part];
            16 => [ps partsupp, p part];
            17 => [l lineitem, p part];
            18 => [c customer, o orders, l lineitem];
            19 => [l lineitem, p part];
            20 => [s supplier, n nation];
            21 => [s supplier, l1 lineitem, o orders, n nation];
        }
    })
}
