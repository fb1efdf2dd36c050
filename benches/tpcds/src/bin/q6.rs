//! TPC-DS query 6.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from a in db.customer_address()
        from c in db.customer()
        from s in db.store_sales()
        from d in db.date_dim()
        from i in db.item()
        where a.ca_address_sk == c.c_current_addr_sk? && c.c_customer_sk == s.ss_customer_sk?
        where s.ss_sold_date_sk? == d.d_date_sk && s.ss_item_sk == i.i_item_sk
        where d.d_month_seq? == (
            from d in db.date_dim()
            where d.d_year? == 2001 && d.d_moy? == 1
            select d.d_month_seq
            distinct
        )?
        where i.i_current_price?.to_f64() > 1.2 * (
            from j in db.item()
            where j.i_category? == i.i_category?
            select avg(j.i_current_price)
        )?
        group by a.ca_state
        where count() >= 10
        select state: ca_state, cnt: count()
        order by cnt nulls first, state nulls first
        limit 100
    })
}
