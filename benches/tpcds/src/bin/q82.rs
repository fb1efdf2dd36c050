//! TPC-DS query 82.

use pipewright::{date, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from i in db.item()
        from inv in db.inventory()
        from d in db.date_dim()
        from ss in db.store_sales()
        where (62..=62 + 30).contains(&i.i_current_price?) && inv.inv_item_sk == i.i_item_sk
        where d.d_date_sk == inv.inv_date_sk && (date!(2000-05-25)..=date!(2000-07-24)).contains(&d.d_date?)
        where [129, 270, 821, 423].contains(&i.i_manufact_id?) && (100..=500).contains(&inv.inv_quantity_on_hand?)
        where ss.ss_item_sk == i.i_item_sk
        group by i.i_item_id, i.i_item_desc, i.i_current_price
        select i_item_id, i_item_desc, i_current_price
        order by i_item_id
        limit 100
    })
}
