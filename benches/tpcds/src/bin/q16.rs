//! TPC-DS query 16.

use pipewright::{date, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from cs1 in db.catalog_sales()
        from d in db.date_dim()
        from ca in db.customer_address()
        from cc in db.call_center()
        where (date!(2002-02-01)..=date!(2002-04-02)).contains(&d.d_date?)
        where cs1.cs_ship_date_sk? == d.d_date_sk && cs1.cs_ship_addr_sk? == ca.ca_address_sk && ca.ca_state? == "GA"
        where cs1.cs_call_center_sk? == cc.cc_call_center_sk && cc.cc_county? == "Williamson County"
        where exists(
            from cs2 in db.catalog_sales()
            where cs1.cs_order_number == cs2.cs_order_number && cs1.cs_warehouse_sk? != cs2.cs_warehouse_sk?
        )
        where !exists(from cr1 in db.catalog_returns() where cs1.cs_order_number == cr1.cr_order_number)
        select order_count: count(distinct cs1.cs_order_number), total_shipping_cost: sum(cs1.cs_ext_ship_cost),
            total_net_profit: sum(cs1.cs_net_profit)
        order by order_count
        limit 100
    })
}
