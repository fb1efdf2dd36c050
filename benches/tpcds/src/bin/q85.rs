//! TPC-DS query 85.

use pipewright::{dec, query};
use pipewright_tpcds::{Database, Outcome, prefix};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ws in db.web_sales()
        from wr in db.web_returns()
        from wp in db.web_page()
        from cd1 in db.customer_demographics()
        from cd2 in db.customer_demographics()
        from ca in db.customer_address()
        from d in db.date_dim()
        from r in db.reason()
        where ws.ws_web_page_sk? == wp.wp_web_page_sk && ws.ws_item_sk == wr.wr_item_sk
        where ws.ws_order_number == wr.wr_order_number && ws.ws_sold_date_sk? == d.d_date_sk && d.d_year? == 2000
        where cd1.cd_demo_sk == wr.wr_refunded_cdemo_sk? && cd2.cd_demo_sk == wr.wr_returning_cdemo_sk?
        where ca.ca_address_sk == wr.wr_refunded_addr_sk? && r.r_reason_sk == wr.wr_reason_sk?
        where cd1.cd_marital_status? == "M" && cd1.cd_marital_status? == cd2.cd_marital_status?
                && cd1.cd_education_status? == "Advanced Degree"
                && cd1.cd_education_status? == cd2.cd_education_status?
                && (dec!(100.00)..=dec!(150.00)).contains(&ws.ws_sales_price?)
            || cd1.cd_marital_status? == "S" && cd1.cd_marital_status? == cd2.cd_marital_status?
                && cd1.cd_education_status? == "College"
                && cd1.cd_education_status? == cd2.cd_education_status?
                && (dec!(50.00)..=dec!(100.00)).contains(&ws.ws_sales_price?)
            || cd1.cd_marital_status? == "W" && cd1.cd_marital_status? == cd2.cd_marital_status?
                && cd1.cd_education_status? == "2 yr Degree"
                && cd1.cd_education_status? == cd2.cd_education_status?
                && (dec!(150.00)..=dec!(200.00)).contains(&ws.ws_sales_price?)
        where ca.ca_country? == "United States" && ["IN", "OH", "NJ"].contains(&ca.ca_state?)
                && (100..=200).contains(&ws.ws_net_profit?)
            || ca.ca_country? == "United States" && ["WI", "CT", "KY"].contains(&ca.ca_state?)
                && (150..=300).contains(&ws.ws_net_profit?)
            || ca.ca_country? == "United States" && ["LA", "IA", "AR"].contains(&ca.ca_state?)
                && (50..=250).contains(&ws.ws_net_profit?)
        group by r.r_reason_desc
        select reason: prefix(r_reason_desc?, 20), avg1: avg(ws.ws_quantity), avg2: avg(wr.wr_refunded_cash),
            avg3: avg(wr.wr_fee)
        order by reason, avg1, avg2, avg3
        limit 100
    })
}
