//! TPC-DS query 77.

use pipewright::{date, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ss = (
            from ss in db.store_sales()
            from d in db.date_dim()
            from s in db.store()
            where ss.ss_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where ss.ss_store_sk? == s.s_store_sk
            group by s.s_store_sk
            select s_store_sk, sales: sum(ss.ss_ext_sales_price), profit: sum(ss.ss_net_profit)
        )
        with sr = (
            from sr in db.store_returns()
            from d in db.date_dim()
            from s in db.store()
            where sr.sr_returned_date_sk? == d.d_date_sk
            where (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?) && sr.sr_store_sk? == s.s_store_sk
            group by s.s_store_sk
            select s_store_sk, returns: sum(sr.sr_return_amt), profit_loss: sum(sr.sr_net_loss)
        )
        with cs = (
            from cs in db.catalog_sales()
            from d in db.date_dim()
            where cs.cs_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            group by cs.cs_call_center_sk
            select cs_call_center_sk, sales: sum(cs.cs_ext_sales_price), profit: sum(cs.cs_net_profit)
        )
        with cr = (
            from cr in db.catalog_returns()
            from d in db.date_dim()
            where cr.cr_returned_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            group by cr.cr_call_center_sk
            select cr_call_center_sk, returns: sum(cr.cr_return_amount), profit_loss: sum(cr.cr_net_loss)
        )
        with ws = (
            from ws in db.web_sales()
            from d in db.date_dim()
            from wp in db.web_page()
            where ws.ws_sold_date_sk? == d.d_date_sk && (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where ws.ws_web_page_sk? == wp.wp_web_page_sk
            group by wp.wp_web_page_sk
            select wp_web_page_sk, sales: sum(ws.ws_ext_sales_price), profit: sum(ws.ws_net_profit)
        )
        with wr = (
            from wr in db.web_returns()
            from d in db.date_dim()
            from wp in db.web_page()
            where wr.wr_returned_date_sk? == d.d_date_sk
            where (date!(2000-08-23)..=date!(2000-09-22)).contains(&d.d_date?)
            where wr.wr_web_page_sk? == wp.wp_web_page_sk
            group by wp.wp_web_page_sk
            select wp_web_page_sk, returns: sum(wr.wr_return_amt), profit_loss: sum(wr.wr_net_loss)
        )
        from x in (
            from s in ss
            left join r in sr on s.s_store_sk == r.s_store_sk
            select channel: "store channel", id: Some(s.s_store_sk), s.sales, returns: r.returns.unwrap_or_default(),
                profit: s.profit - r.profit_loss.unwrap_or_default()
            union all (
                from s in cs
                from r in cr
                select channel: "catalog channel", id: s.cs_call_center_sk, s.sales, r.returns,
                    profit: s.profit - r.profit_loss
            )
            union all (
                from s in ws
                left join r in wr on s.wp_web_page_sk == r.wp_web_page_sk
                select channel: "web channel", id: Some(s.wp_web_page_sk), s.sales,
                    returns: r.returns.unwrap_or_default(), profit: s.profit - r.profit_loss.unwrap_or_default()
            )
        )
        group by rollup(x.channel, x.id)
        select channel, id, sales: sum(x.sales), returns: sum(x.returns), profit: sum(x.profit)
        order by channel nulls first, id nulls first, returns desc
        limit 100
    })
}
