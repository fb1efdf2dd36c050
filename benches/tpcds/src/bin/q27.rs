//! TPC-DS query 27.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with results = (
            from ss in db.store_sales()
            from cd in db.customer_demographics()
            from d in db.date_dim()
            from s in db.store()
            from i in db.item()
            where ss.ss_sold_date_sk? == d.d_date_sk && ss.ss_item_sk == i.i_item_sk && ss.ss_store_sk? == s.s_store_sk
            where ss.ss_cdemo_sk? == cd.cd_demo_sk && cd.cd_gender? == "M" && cd.cd_marital_status? == "S"
            where cd.cd_education_status? == "College" && d.d_year? == 2002 && s.s_state? == "TN"
            select i.i_item_id, s.s_state, g_state: 0, agg1: ss.ss_quantity, agg2: ss.ss_list_price,
                agg3: ss.ss_coupon_amt, agg4: ss.ss_sales_price
        )
        from f in (
            from r in results
            group by r.i_item_id, r.s_state
            select i_item_id: Some(i_item_id), s_state, g_state: 0, agg1: avg(r.agg1), agg2: avg(r.agg2),
                agg3: avg(r.agg3), agg4: avg(r.agg4)
            union all (
                from r in results
                group by r.i_item_id
                select i_item_id: Some(i_item_id), s_state: None::<&str>, g_state: 1, agg1: avg(r.agg1),
                    agg2: avg(r.agg2), agg3: avg(r.agg3), agg4: avg(r.agg4)
            )
            union all (
                from r in results
                select i_item_id: None::<&str>, s_state: None::<&str>, g_state: 1, agg1: avg(r.agg1), agg2: avg(r.agg2),
                    agg3: avg(r.agg3), agg4: avg(r.agg4)
            )
        )
        select f.i_item_id, f.s_state, f.g_state, f.agg1, f.agg2, f.agg3, f.agg4
        order by i_item_id nulls first, s_state nulls first
        limit 100
    })
}
