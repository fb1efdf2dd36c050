//! TPC-DS query 22.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from inv in db.inventory()
        from d in db.date_dim()
        from i in db.item()
        where inv.inv_date_sk == d.d_date_sk && inv.inv_item_sk == i.i_item_sk
        where (1200..=1200 + 11).contains(&d.d_month_seq?)
        group by rollup(i.i_product_name, i.i_brand, i.i_class, i.i_category)
        select i_product_name, i_brand, i_class, i_category, qoh: avg(inv.inv_quantity_on_hand)
        order by qoh nulls first, i_product_name nulls first, i_brand nulls first, i_class nulls first,
            i_category nulls first
        limit 100
    })
}
