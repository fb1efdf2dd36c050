//! TPC-DS query 31.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ss = (
            from ss in db.store_sales()
            from d in db.date_dim()
            from ca in db.customer_address()
            where ss.ss_sold_date_sk? == d.d_date_sk && ss.ss_addr_sk? == ca.ca_address_sk
            group by ca.ca_county, d.d_qoy, d.d_year
            select ca_county, d_qoy, d_year, store_sales: sum(ss.ss_ext_sales_price)
        )
        with ws = (
            from ws in db.web_sales()
            from d in db.date_dim()
            from ca in db.customer_address()
            where ws.ws_sold_date_sk? == d.d_date_sk && ws.ws_bill_addr_sk? == ca.ca_address_sk
            group by ca.ca_county, d.d_qoy, d.d_year
            select ca_county, d_qoy, d_year, web_sales: sum(ws.ws_ext_sales_price)
        )
        from ss1 in ss
        from ss2 in ss
        from ss3 in ss
        from ws1 in ws
        from ws2 in ws
        from ws3 in ws
        where ss1.d_qoy? == 1 && ss1.d_year? == 2000
        where ss1.ca_county? == ss2.ca_county? && ss2.d_qoy? == 2 && ss2.d_year? == 2000
        where ss2.ca_county? == ss3.ca_county? && ss3.d_qoy? == 3 && ss3.d_year? == 2000
        where ss1.ca_county? == ws1.ca_county? && ws1.d_qoy? == 1 && ws1.d_year? == 2000
        where ws1.ca_county? == ws2.ca_county? && ws2.d_qoy? == 2 && ws2.d_year? == 2000
        where ws1.ca_county? == ws3.ca_county? && ws3.d_qoy? == 3 && ws3.d_year? == 2000
        where (if ws1.web_sales > 0 { Some(ws2.web_sales.to_f64() / ws1.web_sales.to_f64()) } else { None })?
            > (if ss1.store_sales > 0 { Some(ss2.store_sales.to_f64() / ss1.store_sales.to_f64()) } else { None })?
        where (if ws2.web_sales > 0 { Some(ws3.web_sales.to_f64() / ws2.web_sales.to_f64()) } else { None })?
            > (if ss2.store_sales > 0 { Some(ss3.store_sales.to_f64() / ss2.store_sales.to_f64()) } else { None })?
        select ss1.ca_county, ss1.d_year,
            web_q1_q2_increase: ws2.web_sales.to_f64() / ws1.web_sales.to_f64(),
            store_q1_q2_increase: ss2.store_sales.to_f64() / ss1.store_sales.to_f64(),
            web_q2_q3_increase: ws3.web_sales.to_f64() / ws2.web_sales.to_f64(),
            store_q2_q3_increase: ss3.store_sales.to_f64() / ss2.store_sales.to_f64()
        order by ca_county
    })
}
