//! TPC-DS query 33.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ss = (
            from ss in db.store_sales()
            from d in db.date_dim()
            from ca in db.customer_address()
            from i in db.item()
            where exists(
                from j in db.item()
                where ["Electronics"].contains(&j.i_category?) && j.i_manufact_id? == i.i_manufact_id?
            )
            where ss.ss_item_sk == i.i_item_sk && ss.ss_sold_date_sk? == d.d_date_sk && d.d_year? == 1998
            where d.d_moy? == 5 && ss.ss_addr_sk? == ca.ca_address_sk && ca.ca_gmt_offset? == -5
            group by i.i_manufact_id
            select i_manufact_id, total_sales: sum(ss.ss_ext_sales_price)
        )
        with cs = (
            from cs in db.catalog_sales()
            from d in db.date_dim()
            from ca in db.customer_address()
            from i in db.item()
            where exists(
                from j in db.item()
                where ["Electronics"].contains(&j.i_category?) && j.i_manufact_id? == i.i_manufact_id?
            )
            where cs.cs_item_sk == i.i_item_sk && cs.cs_sold_date_sk? == d.d_date_sk && d.d_year? == 1998
            where d.d_moy? == 5 && cs.cs_bill_addr_sk? == ca.ca_address_sk && ca.ca_gmt_offset? == -5
            group by i.i_manufact_id
            select i_manufact_id, total_sales: sum(cs.cs_ext_sales_price)
        )
        with ws = (
            from ws in db.web_sales()
            from d in db.date_dim()
            from ca in db.customer_address()
            from i in db.item()
            where exists(
                from j in db.item()
                where ["Electronics"].contains(&j.i_category?) && j.i_manufact_id? == i.i_manufact_id?
            )
            where ws.ws_item_sk == i.i_item_sk && ws.ws_sold_date_sk? == d.d_date_sk && d.d_year? == 1998
            where d.d_moy? == 5 && ws.ws_bill_addr_sk? == ca.ca_address_sk && ca.ca_gmt_offset? == -5
            group by i.i_manufact_id
            select i_manufact_id, total_sales: sum(ws.ws_ext_sales_price)
        )
        from tmp1 in (
            from t in ss select t.i_manufact_id, t.total_sales
            union all (
                from t in cs select t.i_manufact_id, t.total_sales
            )
            union all (
                from t in ws select t.i_manufact_id, t.total_sales
            )
        )
        group by tmp1.i_manufact_id
        select i_manufact_id, total_sales: sum(tmp1.total_sales)
        order by total_sales
        limit 100
    })
}
