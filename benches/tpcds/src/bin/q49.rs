//! TPC-DS query 49.

use pipewright::{dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from sq1 in (
            from web in (
                from in_web in (
                    from ws in db.web_sales()
                    left join wr in db.web_returns()
                        on ws.ws_order_number == wr.wr_order_number && ws.ws_item_sk == wr.wr_item_sk
                    from d in db.date_dim()
                    where wr.wr_return_amt? > 10000 && ws.ws_net_profit? > 1 && ws.ws_net_paid? > 0
                    where ws.ws_quantity? > 0 && ws.ws_sold_date_sk? == d.d_date_sk && d.d_year? == 2001
                    where d.d_moy? == 12
                    group by ws.ws_item_sk
                    select item: ws_item_sk,
                        return_ratio: sum(wr.wr_return_quantity.unwrap_or(0)) as f64
                            / sum(ws.ws_quantity.unwrap_or(0)) as f64,
                        currency_ratio: sum(wr.wr_return_amt.unwrap_or(dec!(0.00))).to_f64()
                            / sum(ws.ws_net_paid.unwrap_or(dec!(0.00))).to_f64()
                )
                select in_web.item, in_web.return_ratio, in_web.currency_ratio,
                    return_rank: rank() over (order by in_web.return_ratio),
                    currency_rank: rank() over (order by in_web.currency_ratio)
            )
            where web.return_rank <= 10 || web.currency_rank <= 10
            select channel: "web", web.item, web.return_ratio, web.return_rank, web.currency_rank
            union (
                from catalog in (
                    from in_cat in (
                        from cs in db.catalog_sales()
                        left join cr in db.catalog_returns()
                            on cs.cs_order_number == cr.cr_order_number && cs.cs_item_sk == cr.cr_item_sk
                        from d in db.date_dim()
                        where cr.cr_return_amount? > 10000 && cs.cs_net_profit? > 1 && cs.cs_net_paid? > 0
                        where cs.cs_quantity? > 0 && cs.cs_sold_date_sk? == d.d_date_sk && d.d_year? == 2001
                        where d.d_moy? == 12
                        group by cs.cs_item_sk
                        select item: cs_item_sk,
                            return_ratio: sum(cr.cr_return_quantity.unwrap_or(0)) as f64
                                / sum(cs.cs_quantity.unwrap_or(0)) as f64,
                            currency_ratio: sum(cr.cr_return_amount.unwrap_or(dec!(0.00))).to_f64()
                                / sum(cs.cs_net_paid.unwrap_or(dec!(0.00))).to_f64()
                    )
                    select in_cat.item, in_cat.return_ratio, in_cat.currency_ratio,
                        return_rank: rank() over (order by in_cat.return_ratio),
                        currency_rank: rank() over (order by in_cat.currency_ratio)
                )
                where catalog.return_rank <= 10 || catalog.currency_rank <= 10
                select channel: "catalog", catalog.item, catalog.return_ratio, catalog.return_rank,
                    catalog.currency_rank
            )
            union (
                from store in (
                    from in_store in (
                        from ss in db.store_sales()
                        left join sr in db.store_returns()
                            on ss.ss_ticket_number == sr.sr_ticket_number && ss.ss_item_sk == sr.sr_item_sk
                        from d in db.date_dim()
                        where sr.sr_return_amt? > 10000 && ss.ss_net_profit? > 1 && ss.ss_net_paid? > 0
                        where ss.ss_quantity? > 0 && ss.ss_sold_date_sk? == d.d_date_sk && d.d_year? == 2001
                        where d.d_moy? == 12
                        group by ss.ss_item_sk
                        select item: ss_item_sk,
                            return_ratio: sum(sr.sr_return_quantity.unwrap_or(0)) as f64
                                / sum(ss.ss_quantity.unwrap_or(0)) as f64,
                            currency_ratio: sum(sr.sr_return_amt.unwrap_or(dec!(0.00))).to_f64()
                                / sum(ss.ss_net_paid.unwrap_or(dec!(0.00))).to_f64()
                    )
                    select in_store.item, in_store.return_ratio, in_store.currency_ratio,
                        return_rank: rank() over (order by in_store.return_ratio),
                        currency_rank: rank() over (order by in_store.currency_ratio)
                )
                where store.return_rank <= 10 || store.currency_rank <= 10
                select channel: "store", store.item, store.return_ratio, store.return_rank, store.currency_rank
            )
        )
        select sq1.channel, sq1.item, sq1.return_ratio, sq1.return_rank, sq1.currency_rank
        order by channel nulls first, return_rank nulls first, currency_rank nulls first, item nulls first
        limit 100
    })
}
