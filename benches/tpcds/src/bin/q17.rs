//! TPC-DS query 17.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ss in db.store_sales()
        from sr in db.store_returns()
        from cs in db.catalog_sales()
        from d1 in db.date_dim()
        from d2 in db.date_dim()
        from d3 in db.date_dim()
        from s in db.store()
        from i in db.item()
        where d1.d_quarter_name? == "2001Q1" && d1.d_date_sk == ss.ss_sold_date_sk? && i.i_item_sk == ss.ss_item_sk
        where s.s_store_sk == ss.ss_store_sk? && ss.ss_customer_sk? == sr.sr_customer_sk?
        where ss.ss_item_sk == sr.sr_item_sk && ss.ss_ticket_number == sr.sr_ticket_number
        where sr.sr_returned_date_sk? == d2.d_date_sk && ["2001Q1", "2001Q2", "2001Q3"].contains(&d2.d_quarter_name?)
        where sr.sr_customer_sk? == cs.cs_bill_customer_sk? && sr.sr_item_sk == cs.cs_item_sk
        where cs.cs_sold_date_sk? == d3.d_date_sk && ["2001Q1", "2001Q2", "2001Q3"].contains(&d3.d_quarter_name?)
        group by i.i_item_id, i.i_item_desc, s.s_state
        select i_item_id, i_item_desc, s_state,
            store_sales_quantitycount: count(ss.ss_quantity),
            store_sales_quantityave: avg(ss.ss_quantity),
            store_sales_quantitystdev: stddev(ss.ss_quantity),
            store_sales_quantitycov: stddev(ss.ss_quantity)? / avg(ss.ss_quantity)?,
            store_returns_quantitycount: count(sr.sr_return_quantity),
            store_returns_quantityave: avg(sr.sr_return_quantity),
            store_returns_quantitystdev: stddev(sr.sr_return_quantity),
            store_returns_quantitycov: stddev(sr.sr_return_quantity)? / avg(sr.sr_return_quantity)?,
            catalog_sales_quantitycount: count(cs.cs_quantity),
            catalog_sales_quantityave: avg(cs.cs_quantity),
            catalog_sales_quantitystdev: stddev(cs.cs_quantity),
            catalog_sales_quantitycov: stddev(cs.cs_quantity)? / avg(cs.cs_quantity)?
        order by i_item_id nulls first, i_item_desc nulls first, s_state nulls first
        limit 100
    })
}
