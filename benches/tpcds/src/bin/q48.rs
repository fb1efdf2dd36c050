//! TPC-DS query 48.

use pipewright::{dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ss in db.store_sales()
        from s in db.store()
        from cd in db.customer_demographics()
        from ca in db.customer_address()
        from d in db.date_dim()
        where s.s_store_sk == ss.ss_store_sk? && ss.ss_sold_date_sk? == d.d_date_sk && d.d_year? == 2000
        where cd.cd_demo_sk == ss.ss_cdemo_sk? && cd.cd_marital_status? == "M"
                && cd.cd_education_status? == "4 yr Degree"
                && (dec!(100.00)..=dec!(150.00)).contains(&ss.ss_sales_price?)
            || cd.cd_demo_sk == ss.ss_cdemo_sk? && cd.cd_marital_status? == "D"
                && cd.cd_education_status? == "2 yr Degree"
                && (dec!(50.00)..=dec!(100.00)).contains(&ss.ss_sales_price?)
            || cd.cd_demo_sk == ss.ss_cdemo_sk? && cd.cd_marital_status? == "S"
                && cd.cd_education_status? == "College"
                && (dec!(150.00)..=dec!(200.00)).contains(&ss.ss_sales_price?)
        where ss.ss_addr_sk? == ca.ca_address_sk && ca.ca_country? == "United States"
                && ["CO", "OH", "TX"].contains(&ca.ca_state?) && (0..=2000).contains(&ss.ss_net_profit?)
            || ss.ss_addr_sk? == ca.ca_address_sk && ca.ca_country? == "United States"
                && ["OR", "MN", "KY"].contains(&ca.ca_state?) && (150..=3000).contains(&ss.ss_net_profit?)
            || ss.ss_addr_sk? == ca.ca_address_sk && ca.ca_country? == "United States"
                && ["VA", "CA", "MS"].contains(&ca.ca_state?) && (50..=25000).contains(&ss.ss_net_profit?)
        select quantity: sum(ss.ss_quantity)
    })
}
