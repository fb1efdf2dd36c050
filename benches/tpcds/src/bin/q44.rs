//! TPC-DS query 44.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from ascending in (
            from v11 in (
                from v1 in (
                    from ss1 in db.store_sales()
                    where ss1.ss_store_sk? == 4
                    group by ss1.ss_item_sk
                    where avg(ss1.ss_net_profit)? > 0.9 * (
                        from ss in db.store_sales()
                        where ss.ss_store_sk? == 4 && ss.ss_addr_sk.is_none()
                        group by ss.ss_store_sk
                        select avg(ss.ss_net_profit)
                    )?
                    select item_sk: ss_item_sk, rank_col: avg(ss1.ss_net_profit)
                )
                select v1.item_sk, rnk: rank() over (order by v1.rank_col)
            )
            where v11.rnk < 11
            select v11.item_sk, v11.rnk
        )
        from descending in (
            from v21 in (
                from v2 in (
                    from ss1 in db.store_sales()
                    where ss1.ss_store_sk? == 4
                    group by ss1.ss_item_sk
                    where avg(ss1.ss_net_profit)? > 0.9 * (
                        from ss in db.store_sales()
                        where ss.ss_store_sk? == 4 && ss.ss_addr_sk.is_none()
                        group by ss.ss_store_sk
                        select avg(ss.ss_net_profit)
                    )?
                    select item_sk: ss_item_sk, rank_col: avg(ss1.ss_net_profit)
                )
                select v2.item_sk, rnk: rank() over (order by v2.rank_col desc)
            )
            where v21.rnk < 11
            select v21.item_sk, v21.rnk
        )
        from i1 in db.item()
        from i2 in db.item()
        where ascending.rnk == descending.rnk && i1.i_item_sk == ascending.item_sk && i2.i_item_sk == descending.item_sk
        select ascending.rnk, best_performing: i1.i_product_name, worst_performing: i2.i_product_name
        order by rnk
        limit 100
    })
}
