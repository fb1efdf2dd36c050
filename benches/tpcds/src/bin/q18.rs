//! TPC-DS query 18.

use pipewright::{dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from cs in db.catalog_sales()
        from cd1 in db.customer_demographics()
        from cd2 in db.customer_demographics()
        from c in db.customer()
        from ca in db.customer_address()
        from d in db.date_dim()
        from i in db.item()
        where cs.cs_sold_date_sk? == d.d_date_sk && cs.cs_item_sk == i.i_item_sk
        where cs.cs_bill_cdemo_sk? == cd1.cd_demo_sk && cs.cs_bill_customer_sk? == c.c_customer_sk
        where cd1.cd_gender? == "F" && cd1.cd_education_status? == "Unknown" && c.c_current_cdemo_sk? == cd2.cd_demo_sk
        where c.c_current_addr_sk? == ca.ca_address_sk && [1, 6, 8, 9, 12, 2].contains(&c.c_birth_month?)
        where d.d_year? == 1998 && ["MS", "IN", "ND", "OK", "NM", "VA", "MS"].contains(&ca.ca_state?)
        group by rollup(i.i_item_id, ca.ca_country, ca.ca_state, ca.ca_county)
        select i_item_id, ca_country, ca_state, ca_county, agg1: avg(cs.cs_quantity? * dec!(1.00)),
            agg2: avg(cs.cs_list_price), agg3: avg(cs.cs_coupon_amt), agg4: avg(cs.cs_sales_price),
            agg5: avg(cs.cs_net_profit), agg6: avg(c.c_birth_year? * dec!(1.00)),
            agg7: avg(cd1.cd_dep_count? * dec!(1.00))
        order by ca_country nulls first, ca_state nulls first, ca_county nulls first, i_item_id nulls first
        limit 100
    })
}
