//! TPC-DS query 75.

use pipewright::{dec, query};
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with all_sales = (
            from detail in (
                from cs in db.catalog_sales()
                join i in db.item() on i.i_item_sk == cs.cs_item_sk
                join d in db.date_dim() on d.d_date_sk == cs.cs_sold_date_sk
                left join cr in db.catalog_returns()
                    on cs.cs_order_number == cr.cr_order_number && cs.cs_item_sk == cr.cr_item_sk
                where i.i_category? == "Books"
                select d.d_year, i.i_brand_id, i.i_class_id, i.i_category_id, i.i_manufact_id,
                    sales_cnt: cs.cs_quantity? - cr.cr_return_quantity.unwrap_or(0),
                    sales_amt: cs.cs_ext_sales_price? - cr.cr_return_amount.unwrap_or(dec!(0.00))
                union (
                    from ss in db.store_sales()
                    join i in db.item() on i.i_item_sk == ss.ss_item_sk
                    join d in db.date_dim() on d.d_date_sk == ss.ss_sold_date_sk
                    left join sr in db.store_returns()
                        on ss.ss_ticket_number == sr.sr_ticket_number && ss.ss_item_sk == sr.sr_item_sk
                    where i.i_category? == "Books"
                    select d.d_year, i.i_brand_id, i.i_class_id, i.i_category_id, i.i_manufact_id,
                        sales_cnt: ss.ss_quantity? - sr.sr_return_quantity.unwrap_or(0),
                        sales_amt: ss.ss_ext_sales_price? - sr.sr_return_amt.unwrap_or(dec!(0.00))
                )
                union (
                    from ws in db.web_sales()
                    join i in db.item() on i.i_item_sk == ws.ws_item_sk
                    join d in db.date_dim() on d.d_date_sk == ws.ws_sold_date_sk
                    left join wr in db.web_returns()
                        on ws.ws_order_number == wr.wr_order_number && ws.ws_item_sk == wr.wr_item_sk
                    where i.i_category? == "Books"
                    select d.d_year, i.i_brand_id, i.i_class_id, i.i_category_id, i.i_manufact_id,
                        sales_cnt: ws.ws_quantity? - wr.wr_return_quantity.unwrap_or(0),
                        sales_amt: ws.ws_ext_sales_price? - wr.wr_return_amt.unwrap_or(dec!(0.00))
                )
            )
            group by detail.d_year, detail.i_brand_id, detail.i_class_id, detail.i_category_id, detail.i_manufact_id
            select d_year, i_brand_id, i_class_id, i_category_id, i_manufact_id, sales_cnt: sum(detail.sales_cnt),
                sales_amt: sum(detail.sales_amt)
        )
        from curr_yr in all_sales
        from prev_yr in all_sales
        where curr_yr.i_brand_id? == prev_yr.i_brand_id? && curr_yr.i_class_id? == prev_yr.i_class_id?
        where curr_yr.i_category_id? == prev_yr.i_category_id? && curr_yr.i_manufact_id? == prev_yr.i_manufact_id?
        where curr_yr.d_year? == 2002 && prev_yr.d_year? == 2002 - 1
        where (curr_yr.sales_cnt as f64 / prev_yr.sales_cnt as f64) < 0.9
        select prev_year: prev_yr.d_year, year: curr_yr.d_year, curr_yr.i_brand_id, curr_yr.i_class_id,
            curr_yr.i_category_id, curr_yr.i_manufact_id, prev_yr_cnt: prev_yr.sales_cnt,
            curr_yr_cnt: curr_yr.sales_cnt, sales_cnt_diff: curr_yr.sales_cnt - prev_yr.sales_cnt,
            sales_amt_diff: curr_yr.sales_amt - prev_yr.sales_amt
        order by sales_cnt_diff, sales_amt_diff
        limit 100
    })
}
