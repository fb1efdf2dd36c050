//! TPC-DS query 50.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ss in db.store_sales()
        from sr in db.store_returns()
        from s in db.store()
        from d1 in db.date_dim()
        from d2 in db.date_dim()
        where d2.d_year? == 2001 && d2.d_moy? == 8 && ss.ss_ticket_number == sr.sr_ticket_number
        where ss.ss_item_sk == sr.sr_item_sk && ss.ss_sold_date_sk? == d1.d_date_sk
        where sr.sr_returned_date_sk? == d2.d_date_sk && ss.ss_customer_sk? == sr.sr_customer_sk?
        where ss.ss_store_sk? == s.s_store_sk
        group by s.s_store_name, s.s_company_id, s.s_street_number, s.s_street_name, s.s_street_type, s.s_suite_number,
            s.s_city, s.s_county, s.s_state, s.s_zip
        select s_store_name, s_company_id, s_street_number, s_street_name, s_street_type, s_suite_number, s_city,
            s_county, s_state, s_zip,
            days_30: sum(if sr.sr_returned_date_sk? - ss.ss_sold_date_sk? <= 30 { 1 } else { 0 }),
            days_31_60: sum(if sr.sr_returned_date_sk? - ss.ss_sold_date_sk? > 30
                && sr.sr_returned_date_sk? - ss.ss_sold_date_sk? <= 60 { 1 } else { 0 }),
            days_61_90: sum(if sr.sr_returned_date_sk? - ss.ss_sold_date_sk? > 60
                && sr.sr_returned_date_sk? - ss.ss_sold_date_sk? <= 90 { 1 } else { 0 }),
            days_91_120: sum(if sr.sr_returned_date_sk? - ss.ss_sold_date_sk? > 90
                && sr.sr_returned_date_sk? - ss.ss_sold_date_sk? <= 120 { 1 } else { 0 }),
            days_over_120: sum(if sr.sr_returned_date_sk? - ss.ss_sold_date_sk? > 120 { 1 } else { 0 })
        order by s_store_name, s_company_id, s_street_number, s_street_name, s_street_type, s_suite_number, s_city,
            s_county, s_state, s_zip
        limit 100
    })
}
