//! TPC-DS query 2.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome, round};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with wscs = (
            from sq1 in (
                from ws in db.web_sales()
                select sold_date_sk: ws.ws_sold_date_sk, sales_price: ws.ws_ext_sales_price
                union all (
                    from cs in db.catalog_sales()
                    select sold_date_sk: cs.cs_sold_date_sk, sales_price: cs.cs_ext_sales_price
                )
            )
            select sq1.sold_date_sk, sq1.sales_price
        )
        with wswscs = (
            from w in wscs
            from d in db.date_dim()
            where d.d_date_sk == w.sold_date_sk?
            group by d.d_week_seq
            select d_week_seq,
                sun_sales: sum(if d.d_day_name? == "Sunday" { w.sales_price } else { None }),
                mon_sales: sum(if d.d_day_name? == "Monday" { w.sales_price } else { None }),
                tue_sales: sum(if d.d_day_name? == "Tuesday" { w.sales_price } else { None }),
                wed_sales: sum(if d.d_day_name? == "Wednesday" { w.sales_price } else { None }),
                thu_sales: sum(if d.d_day_name? == "Thursday" { w.sales_price } else { None }),
                fri_sales: sum(if d.d_day_name? == "Friday" { w.sales_price } else { None }),
                sat_sales: sum(if d.d_day_name? == "Saturday" { w.sales_price } else { None })
        )
        from y in (
            from w in wswscs
            from d in db.date_dim()
            where d.d_week_seq? == w.d_week_seq? && d.d_year? == 2001
            select d_week_seq1: w.d_week_seq, sun_sales1: w.sun_sales, mon_sales1: w.mon_sales, tue_sales1: w.tue_sales,
                wed_sales1: w.wed_sales, thu_sales1: w.thu_sales, fri_sales1: w.fri_sales, sat_sales1: w.sat_sales
        )
        from z in (
            from w in wswscs
            from d in db.date_dim()
            where d.d_week_seq? == w.d_week_seq? && d.d_year? == 2001 + 1
            select d_week_seq2: w.d_week_seq, sun_sales2: w.sun_sales, mon_sales2: w.mon_sales, tue_sales2: w.tue_sales,
                wed_sales2: w.wed_sales, thu_sales2: w.thu_sales, fri_sales2: w.fri_sales, sat_sales2: w.sat_sales
        )
        where y.d_week_seq1? == z.d_week_seq2? - 53
        select y.d_week_seq1,
            r1: round(y.sun_sales1.to_f64() / z.sun_sales2.to_f64(), 2),
            r2: round(y.mon_sales1.to_f64() / z.mon_sales2.to_f64(), 2),
            r3: round(y.tue_sales1.to_f64() / z.tue_sales2.to_f64(), 2),
            r4: round(y.wed_sales1.to_f64() / z.wed_sales2.to_f64(), 2),
            r5: round(y.thu_sales1.to_f64() / z.thu_sales2.to_f64(), 2),
            r6: round(y.fri_sales1.to_f64() / z.fri_sales2.to_f64(), 2),
            r7: round(y.sat_sales1.to_f64() / z.sat_sales2.to_f64(), 2)
        order by d_week_seq1 nulls first
    })
}
