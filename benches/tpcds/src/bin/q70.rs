//! TPC-DS query 70.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ss in db.store_sales()
        from d1 in db.date_dim()
        from s in db.store()
        where (1200..=1200 + 11).contains(&d1.d_month_seq?) && d1.d_date_sk == ss.ss_sold_date_sk?
        where s.s_store_sk == ss.ss_store_sk?
        where exists(
            from tmp1 in (
                from ss in db.store_sales()
                from s in db.store()
                from d in db.date_dim()
                where (1200..=1200 + 11).contains(&d.d_month_seq?) && d.d_date_sk == ss.ss_sold_date_sk?
                where s.s_store_sk == ss.ss_store_sk?
                group by s.s_state
                select s_state, ranking: rank() over (partition by s_state order by sum(ss.ss_net_profit) desc)
            )
            where tmp1.ranking <= 5 && tmp1.s_state? == s.s_state?
        )
        group by rollup(s.s_state, s.s_county)
        select total_sum: sum(ss.ss_net_profit), s_state, s_county,
            lochierarchy: is_total(s_state) as i32 + is_total(s_county) as i32,
            rank_within_parent: rank() over (
                partition by is_total(s_state) as i32 + is_total(s_county) as i32,
                    if !is_total(s_county) { s_state } else { None }
                order by sum(ss.ss_net_profit) desc
            )
        order by lochierarchy desc, if lochierarchy == 0 { s_state } else { None }, rank_within_parent
        limit 100
    })
}
