//! TPC-DS query 97.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ssci = (
            from ss in db.store_sales()
            from d in db.date_dim()
            where ss.ss_sold_date_sk? == d.d_date_sk && (1200..=1200 + 11).contains(&d.d_month_seq?)
            group by ss.ss_customer_sk, ss.ss_item_sk
            select customer_sk: ss_customer_sk, item_sk: ss_item_sk
        )
        with csci = (
            from cs in db.catalog_sales()
            from d in db.date_dim()
            where cs.cs_sold_date_sk? == d.d_date_sk && (1200..=1200 + 11).contains(&d.d_month_seq?)
            group by cs.cs_bill_customer_sk, cs.cs_item_sk
            select customer_sk: cs_bill_customer_sk, item_sk: cs_item_sk
        )
        from s in ssci
        full join c in csci on s.customer_sk == c.customer_sk && s.item_sk == c.item_sk
        select store_only: sum(if s.customer_sk.is_some() && c.customer_sk.is_none() { 1 } else { 0 }),
            catalog_only: sum(if s.customer_sk.is_none() && c.customer_sk.is_some() { 1 } else { 0 }),
            store_and_catalog: sum(if s.customer_sk.is_some() && c.customer_sk.is_some() { 1 } else { 0 })
        limit 100
    })
}
