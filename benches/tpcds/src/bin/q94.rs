//! TPC-DS query 94.

use pipewright::{date, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ws1 in db.web_sales()
        from d in db.date_dim()
        from ca in db.customer_address()
        from web in db.web_site()
        where (date!(1999-02-01)..=date!(1999-04-02)).contains(&d.d_date?)
        where ws1.ws_ship_date_sk? == d.d_date_sk && ws1.ws_ship_addr_sk? == ca.ca_address_sk && ca.ca_state? == "IL"
        where ws1.ws_web_site_sk? == web.web_site_sk && web.web_company_name? == "pri"
        where exists(
            from ws2 in db.web_sales()
            where ws1.ws_order_number == ws2.ws_order_number && ws1.ws_warehouse_sk? != ws2.ws_warehouse_sk?
        )
        where !exists(from wr1 in db.web_returns() where ws1.ws_order_number == wr1.wr_order_number)
        select order_count: count(distinct ws1.ws_order_number), total_shipping_cost: sum(ws1.ws_ext_ship_cost),
            total_net_profit: sum(ws1.ws_net_profit)
        order by order_count
        limit 100
    })
}
