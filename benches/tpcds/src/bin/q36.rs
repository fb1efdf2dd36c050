//! TPC-DS query 36.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with results = (
            from ss in db.store_sales()
            from d1 in db.date_dim()
            from i in db.item()
            from s in db.store()
            where d1.d_year? == 2001 && d1.d_date_sk == ss.ss_sold_date_sk? && i.i_item_sk == ss.ss_item_sk
            where s.s_store_sk == ss.ss_store_sk? && s.s_state? == "TN"
            group by i.i_category, i.i_class
            select ss_net_profit: sum(ss.ss_net_profit), ss_ext_sales_price: sum(ss.ss_ext_sales_price),
                gross_margin: sum(ss.ss_net_profit).to_f64() / sum(ss.ss_ext_sales_price).to_f64(), i_category, i_class,
                g_category: 0, g_class: 0
        )
        with results_rollup = (
            from r in results
            select r.gross_margin, r.i_category, r.i_class, t_category: 0, t_class: 0, lochierarchy: 0
            union (
                from r in results
                group by r.i_category
                select gross_margin: sum(r.ss_net_profit).to_f64() / sum(r.ss_ext_sales_price).to_f64(), i_category,
                    i_class: None::<&str>, t_category: 0, t_class: 1, lochierarchy: 1
            )
            union (
                from r in results
                select gross_margin: sum(r.ss_net_profit).to_f64() / sum(r.ss_ext_sales_price).to_f64(),
                    i_category: None::<&str>, i_class: None::<&str>, t_category: 1, t_class: 1, lochierarchy: 2
            )
        )
        from r in results_rollup
        select r.gross_margin, r.i_category, r.i_class, r.lochierarchy, rank_within_parent: rank() over (
            partition by r.lochierarchy, if r.t_class == 0 { r.i_category } else { None }
            order by r.gross_margin
        )
        order by lochierarchy desc nulls first, if lochierarchy == 0 { i_category } else { None } nulls first,
            rank_within_parent nulls first
        limit 100
    })
}
