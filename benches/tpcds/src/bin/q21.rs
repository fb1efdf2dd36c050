//! TPC-DS query 21.

use pipewright::{date, dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from x in (
            from inv in db.inventory()
            from w in db.warehouse()
            from i in db.item()
            from d in db.date_dim()
            where (dec!(0.99)..=dec!(1.49)).contains(&i.i_current_price?) && i.i_item_sk == inv.inv_item_sk
            where inv.inv_warehouse_sk == w.w_warehouse_sk && inv.inv_date_sk == d.d_date_sk
            where (date!(2000-02-10)..=date!(2000-04-10)).contains(&d.d_date?)
            group by w.w_warehouse_name, i.i_item_id
            select w_warehouse_name, i_item_id,
                inv_before: sum(if d.d_date? < date!(2000-03-11) { inv.inv_quantity_on_hand } else { Some(0) }),
                inv_after: sum(if d.d_date? >= date!(2000-03-11) { inv.inv_quantity_on_hand } else { Some(0) })
        )
        where (2.0 / 3.0..=3.0 / 2.0)
            .contains(&(if x.inv_before > 0 { Some(x.inv_after as f64 / x.inv_before as f64) } else { None })?)
        select x.w_warehouse_name, x.i_item_id, x.inv_before, x.inv_after
        order by w_warehouse_name nulls first, i_item_id nulls first
        limit 100
    })
}
