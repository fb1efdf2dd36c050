//! TPC-DS query 80.

use pipewright::{date, dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ssr = (
            from ss in db.store_sales()
            left join sr in db.store_returns()
                on ss.ss_item_sk == sr.sr_item_sk && ss.ss_ticket_number == sr.sr_ticket_number
            from d in db.date_dim()
            from s in db.store()
            from i in db.item()
            from p in db.promotion()
            where ss.ss_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where ss.ss_store_sk? == s.s_store_sk && ss.ss_item_sk == i.i_item_sk && i.i_current_price? > 50
            where ss.ss_promo_sk? == p.p_promo_sk && p.p_channel_tv? == "N"
            group by s.s_store_id
            select store_id: s_store_id, sales: sum(ss.ss_ext_sales_price),
                returns: sum(sr.sr_return_amt.unwrap_or(dec!(0.00))),
                profit: sum(ss.ss_net_profit? - sr.sr_net_loss.unwrap_or(dec!(0.00)))
        )
        with csr = (
            from cs in db.catalog_sales()
            left join cr in db.catalog_returns()
                on cs.cs_item_sk == cr.cr_item_sk && cs.cs_order_number == cr.cr_order_number
            from d in db.date_dim()
            from cp in db.catalog_page()
            from i in db.item()
            from p in db.promotion()
            where cs.cs_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where cs.cs_catalog_page_sk? == cp.cp_catalog_page_sk && cs.cs_item_sk == i.i_item_sk
            where i.i_current_price? > 50 && cs.cs_promo_sk? == p.p_promo_sk && p.p_channel_tv? == "N"
            group by cp.cp_catalog_page_id
            select catalog_page_id: cp_catalog_page_id, sales: sum(cs.cs_ext_sales_price),
                returns: sum(cr.cr_return_amount.unwrap_or(dec!(0.00))),
                profit: sum(cs.cs_net_profit? - cr.cr_net_loss.unwrap_or(dec!(0.00)))
        )
        with wsr = (
            from ws in db.web_sales()
            left join wr in db.web_returns()
                on ws.ws_item_sk == wr.wr_item_sk && ws.ws_order_number == wr.wr_order_number
            from d in db.date_dim()
            from web in db.web_site()
            from i in db.item()
            from p in db.promotion()
            where ws.ws_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where ws.ws_web_site_sk? == web.web_site_sk && ws.ws_item_sk == i.i_item_sk && i.i_current_price? > 50
            where ws.ws_promo_sk? == p.p_promo_sk && p.p_channel_tv? == "N"
            group by web.web_site_id
            select web_site_id, sales: sum(ws.ws_ext_sales_price), returns: sum(wr.wr_return_amt.unwrap_or(dec!(0.00))),
                profit: sum(ws.ws_net_profit? - wr.wr_net_loss.unwrap_or(dec!(0.00)))
        )
        from x in (
            from t in ssr
            select channel: "store channel", id: format!("store{}", t.store_id), t.sales, t.returns, t.profit
            union all (
                from t in csr
                select channel: "catalog channel", id: format!("catalog_page{}", t.catalog_page_id), t.sales, t.returns,
                    t.profit
            )
            union all (
                from t in wsr
                select channel: "web channel", id: format!("web_site{}", t.web_site_id), t.sales, t.returns, t.profit
            )
        )
        group by rollup(x.channel, x.id)
        select channel, id, sales: sum(x.sales), returns: sum(x.returns), profit: sum(x.profit)
        order by channel nulls first, id nulls first
        limit 100
    })
}
