//! TPC-DS query 57.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with v1 = (
            from i in db.item()
            from cs in db.catalog_sales()
            from d in db.date_dim()
            from cc in db.call_center()
            where cs.cs_item_sk == i.i_item_sk && cs.cs_sold_date_sk? == d.d_date_sk
            where cc.cc_call_center_sk == cs.cs_call_center_sk?
            where d.d_year? == 1999 || d.d_year? == 1999 - 1 && d.d_moy? == 12 || d.d_year? == 1999 + 1 && d.d_moy? == 1
            group by i.i_category, i.i_brand, cc.cc_name, d.d_year, d.d_moy
            select i_category, i_brand, cc_name, d_year, d_moy, sum_sales: sum(cs.cs_sales_price),
                avg_monthly_sales: avg(sum(cs.cs_sales_price)) over (partition by i_category, i_brand, cc_name, d_year),
                rn: rank() over (partition by i_category, i_brand, cc_name order by d_year, d_moy)
        )
        with v2 = (
            from v in v1
            from v1_lag in v1
            from v1_lead in v1
            where v.i_category? == v1_lag.i_category? && v.i_category? == v1_lead.i_category?
            where v.i_brand? == v1_lag.i_brand? && v.i_brand? == v1_lead.i_brand?
            where v.cc_name? == v1_lag.cc_name? && v.cc_name? == v1_lead.cc_name?
            where v.rn == v1_lag.rn + 1 && v.rn == v1_lead.rn - 1
            select v.i_category, v.i_brand, v.cc_name, v.d_year, v.d_moy, v.avg_monthly_sales, v.sum_sales,
                psum: v1_lag.sum_sales, nsum: v1_lead.sum_sales
        )
        from v in v2
        where v.d_year? == 1999 && v.avg_monthly_sales? > 0.0
        where (if v.avg_monthly_sales? > 0.0 {
            Some((v.sum_sales.to_f64() - v.avg_monthly_sales?).abs() / v.avg_monthly_sales?)
        } else {
            None
        })? > 0.1
        select v.i_category, v.i_brand, v.cc_name, v.d_year, v.d_moy, v.avg_monthly_sales, v.sum_sales, v.psum, v.nsum
        order by sum_sales.to_f64() - avg_monthly_sales? nulls first, i_category, i_brand, cc_name, d_year, d_moy,
            avg_monthly_sales, sum_sales, psum, nsum
        limit 100
    })
}
