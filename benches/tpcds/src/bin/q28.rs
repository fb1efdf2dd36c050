//! TPC-DS query 28.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from b1 in (
            from ss in db.store_sales()
            where (0..=5).contains(&ss.ss_quantity?)
            where (8..=8 + 10).contains(&ss.ss_list_price?)
                || (459..=459 + 1000).contains(&ss.ss_coupon_amt?)
                || (57..=57 + 20).contains(&ss.ss_wholesale_cost?)
            select b1_lp: avg(ss.ss_list_price), b1_cnt: count(ss.ss_list_price),
                b1_cntd: count(distinct ss.ss_list_price)
        )
        from b2 in (
            from ss in db.store_sales()
            where (6..=10).contains(&ss.ss_quantity?)
            where (90..=90 + 10).contains(&ss.ss_list_price?)
                || (2323..=2323 + 1000).contains(&ss.ss_coupon_amt?)
                || (31..=31 + 20).contains(&ss.ss_wholesale_cost?)
            select b2_lp: avg(ss.ss_list_price), b2_cnt: count(ss.ss_list_price),
                b2_cntd: count(distinct ss.ss_list_price)
        )
        from b3 in (
            from ss in db.store_sales()
            where (11..=15).contains(&ss.ss_quantity?)
            where (142..=142 + 10).contains(&ss.ss_list_price?)
                || (12214..=12214 + 1000).contains(&ss.ss_coupon_amt?)
                || (79..=79 + 20).contains(&ss.ss_wholesale_cost?)
            select b3_lp: avg(ss.ss_list_price), b3_cnt: count(ss.ss_list_price),
                b3_cntd: count(distinct ss.ss_list_price)
        )
        from b4 in (
            from ss in db.store_sales()
            where (16..=20).contains(&ss.ss_quantity?)
            where (135..=135 + 10).contains(&ss.ss_list_price?)
                || (6071..=6071 + 1000).contains(&ss.ss_coupon_amt?)
                || (38..=38 + 20).contains(&ss.ss_wholesale_cost?)
            select b4_lp: avg(ss.ss_list_price), b4_cnt: count(ss.ss_list_price),
                b4_cntd: count(distinct ss.ss_list_price)
        )
        from b5 in (
            from ss in db.store_sales()
            where (21..=25).contains(&ss.ss_quantity?)
            where (122..=122 + 10).contains(&ss.ss_list_price?)
                || (836..=836 + 1000).contains(&ss.ss_coupon_amt?)
                || (17..=17 + 20).contains(&ss.ss_wholesale_cost?)
            select b5_lp: avg(ss.ss_list_price), b5_cnt: count(ss.ss_list_price),
                b5_cntd: count(distinct ss.ss_list_price)
        )
        from b6 in (
            from ss in db.store_sales()
            where (26..=30).contains(&ss.ss_quantity?)
            where (154..=154 + 10).contains(&ss.ss_list_price?)
                || (7326..=7326 + 1000).contains(&ss.ss_coupon_amt?)
                || (7..=7 + 20).contains(&ss.ss_wholesale_cost?)
            select b6_lp: avg(ss.ss_list_price), b6_cnt: count(ss.ss_list_price),
                b6_cntd: count(distinct ss.ss_list_price)
        )
        select b1.b1_lp, b1.b1_cnt, b1.b1_cntd, b2.b2_lp, b2.b2_cnt, b2.b2_cntd, b3.b3_lp, b3.b3_cnt, b3.b3_cntd,
            b4.b4_lp, b4.b4_cnt, b4.b4_cntd, b5.b5_lp, b5.b5_cnt, b5.b5_cntd, b6.b6_lp, b6.b6_cnt, b6.b6_cntd
        limit 100
    })
}
