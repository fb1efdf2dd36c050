//! TPC-DS query 78.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome, round};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ws = (
            from ws in db.web_sales()
            left join wr in db.web_returns()
                on wr.wr_order_number == ws.ws_order_number && ws.ws_item_sk == wr.wr_item_sk
            join d in db.date_dim() on ws.ws_sold_date_sk == d.d_date_sk
            where wr.wr_order_number.is_none()
            group by d.d_year, ws.ws_item_sk, ws.ws_bill_customer_sk
            select ws_sold_year: d_year, ws_item_sk, ws_customer_sk: ws_bill_customer_sk, ws_qty: sum(ws.ws_quantity),
                ws_wc: sum(ws.ws_wholesale_cost), ws_sp: sum(ws.ws_sales_price)
        )
        with cs = (
            from cs in db.catalog_sales()
            left join cr in db.catalog_returns()
                on cr.cr_order_number == cs.cs_order_number && cs.cs_item_sk == cr.cr_item_sk
            join d in db.date_dim() on cs.cs_sold_date_sk == d.d_date_sk
            where cr.cr_order_number.is_none()
            group by d.d_year, cs.cs_item_sk, cs.cs_bill_customer_sk
            select cs_sold_year: d_year, cs_item_sk, cs_customer_sk: cs_bill_customer_sk, cs_qty: sum(cs.cs_quantity),
                cs_wc: sum(cs.cs_wholesale_cost), cs_sp: sum(cs.cs_sales_price)
        )
        with ss = (
            from ss in db.store_sales()
            left join sr in db.store_returns()
                on sr.sr_ticket_number == ss.ss_ticket_number && ss.ss_item_sk == sr.sr_item_sk
            join d in db.date_dim() on ss.ss_sold_date_sk == d.d_date_sk
            where sr.sr_ticket_number.is_none()
            group by d.d_year, ss.ss_item_sk, ss.ss_customer_sk
            select ss_sold_year: d_year, ss_item_sk, ss_customer_sk, ss_qty: sum(ss.ss_quantity),
                ss_wc: sum(ss.ss_wholesale_cost), ss_sp: sum(ss.ss_sales_price)
        )
        from s in ss
        left join w in ws
            on w.ws_sold_year == s.ss_sold_year && w.ws_item_sk == s.ss_item_sk && w.ws_customer_sk == s.ss_customer_sk
        left join c in cs
            on c.cs_sold_year == s.ss_sold_year && c.cs_item_sk == s.ss_item_sk && c.cs_customer_sk == s.ss_customer_sk
        where (w.ws_qty.unwrap_or(0) > 0 || c.cs_qty.unwrap_or(0) > 0) && s.ss_sold_year? == 2000
        select s.ss_sold_year, s.ss_item_sk, s.ss_customer_sk,
            ratio: round(s.ss_qty as f64 / (w.ws_qty.unwrap_or(0) + c.cs_qty.unwrap_or(0)) as f64, 2),
            store_qty: s.ss_qty, store_wholesale_cost: s.ss_wc, store_sales_price: s.ss_sp,
            other_chan_qty: w.ws_qty.unwrap_or(0) + c.cs_qty.unwrap_or(0),
            other_chan_wholesale_cost: w.ws_wc.unwrap_or_default() + c.cs_wc.unwrap_or_default(),
            other_chan_sales_price: w.ws_sp.unwrap_or_default() + c.cs_sp.unwrap_or_default()
        order by ss_sold_year, ss_item_sk, ss_customer_sk, store_qty desc, store_wholesale_cost desc,
            store_sales_price desc, other_chan_qty, other_chan_wholesale_cost, other_chan_sales_price, ratio
        limit 100
    })
}
