//! TPC-DS query 10.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from c in db.customer()
        from ca in db.customer_address()
        from cd in db.customer_demographics()
        where c.c_current_addr_sk? == ca.ca_address_sk
        where ["Rush County", "Toole County", "Jefferson County", "Dona Ana County", "La Porte County"]
            .contains(&ca.ca_county?)
        where cd.cd_demo_sk == c.c_current_cdemo_sk?
        where exists(
            from ss in db.store_sales()
            from d in db.date_dim()
            where c.c_customer_sk == ss.ss_customer_sk? && ss.ss_sold_date_sk? == d.d_date_sk && d.d_year? == 2002
            where (1..=1 + 3).contains(&d.d_moy?)
        )
        where exists(
            from ws in db.web_sales()
            from d in db.date_dim()
            where c.c_customer_sk == ws.ws_bill_customer_sk? && ws.ws_sold_date_sk? == d.d_date_sk && d.d_year? == 2002
            where (1..=1 + 3).contains(&d.d_moy?)
        ) || exists(
            from cs in db.catalog_sales()
            from d in db.date_dim()
            where c.c_customer_sk == cs.cs_ship_customer_sk? && cs.cs_sold_date_sk? == d.d_date_sk && d.d_year? == 2002
            where (1..=1 + 3).contains(&d.d_moy?)
        )
        group by cd.cd_gender, cd.cd_marital_status, cd.cd_education_status, cd.cd_purchase_estimate,
            cd.cd_credit_rating, cd.cd_dep_count, cd.cd_dep_employed_count, cd.cd_dep_college_count
        select cd_gender, cd_marital_status, cd_education_status, cnt1: count(), cd_purchase_estimate, cnt2: count(),
            cd_credit_rating, cnt3: count(), cd_dep_count, cnt4: count(), cd_dep_employed_count, cnt5: count(),
            cd_dep_college_count, cnt6: count()
        order by cd_gender, cd_marital_status, cd_education_status, cd_purchase_estimate, cd_credit_rating,
            cd_dep_count, cd_dep_employed_count, cd_dep_college_count
        limit 100
    })
}
