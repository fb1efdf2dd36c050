//! TPC-DS query 39.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with inv = (
            from f in (
                from inv in db.inventory()
                from i in db.item()
                from w in db.warehouse()
                from d in db.date_dim()
                where inv.inv_item_sk == i.i_item_sk && inv.inv_warehouse_sk == w.w_warehouse_sk
                where inv.inv_date_sk == d.d_date_sk && d.d_year? == 2001
                group by w.w_warehouse_name, w.w_warehouse_sk, i.i_item_sk, d.d_moy
                select w_warehouse_name, w_warehouse_sk, i_item_sk, d_moy,
                    stdev: stddev(inv.inv_quantity_on_hand)? * 1.000, mean: avg(inv.inv_quantity_on_hand)
            )
            where (if f.mean? == 0.0 { 0.0 } else { f.stdev? / f.mean? }) > 1.0
            select f.w_warehouse_name, f.w_warehouse_sk, f.i_item_sk, f.d_moy, f.stdev, f.mean,
                cov: if f.mean? == 0.0 { None } else { Some(f.stdev? / f.mean?) }
        )
        from inv1 in inv
        from inv2 in inv
        where inv1.i_item_sk == inv2.i_item_sk && inv1.w_warehouse_sk == inv2.w_warehouse_sk && inv1.d_moy? == 1
        where inv2.d_moy? == 1 + 1
        select wsk1: inv1.w_warehouse_sk, isk1: inv1.i_item_sk, dmoy1: inv1.d_moy, mean1: inv1.mean, cov1: inv1.cov,
            inv2.w_warehouse_sk, inv2.i_item_sk, inv2.d_moy, inv2.mean, inv2.cov
        order by wsk1 nulls first, isk1 nulls first, dmoy1 nulls first, mean1 nulls first, cov1 nulls first,
            d_moy nulls first, mean nulls first, cov nulls first
    })
}
