//! TPC-DS query 23.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome, prefix};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with frequent_ss_items = (
            from ss in db.store_sales()
            from d in db.date_dim()
            from sq1 in (
                from i in db.item()
                select itemdesc: prefix(i.i_item_desc?, 30), i.i_item_sk, i.i_item_id, i.i_item_desc, i.i_current_price,
                    i.i_brand_id, i.i_brand, i.i_class_id, i.i_class, i.i_category_id, i.i_category, i.i_manufact_id,
                    i.i_size, i.i_color, i.i_units, i.i_manager_id, i.i_product_name
            )
            where ss.ss_sold_date_sk? == d.d_date_sk && ss.ss_item_sk == sq1.i_item_sk
            where [2000, 2000 + 1, 2000 + 2, 2000 + 3].contains(&d.d_year?)
            group by sq1.itemdesc, sq1.i_item_sk, d.d_date
            where count() > 4
            select itemdesc, item_sk: i_item_sk, solddate: d_date, cnt: count()
        )
        with max_store_sales = (
            from sq2 in (
                from ss in db.store_sales()
                from c in db.customer()
                from d in db.date_dim()
                where ss.ss_customer_sk? == c.c_customer_sk && ss.ss_sold_date_sk? == d.d_date_sk
                where [2000, 2000 + 1, 2000 + 2, 2000 + 3].contains(&d.d_year?)
                group by c.c_customer_sk
                select c_customer_sk, csales: sum(ss.ss_quantity? * ss.ss_sales_price?)
            )
            select tpcds_cmax: max(sq2.csales)
        )
        with best_ss_customer = (
            from ss in db.store_sales()
            from c in db.customer()
            from m in max_store_sales
            where ss.ss_customer_sk? == c.c_customer_sk
            group by c.c_customer_sk
            where sum(ss.ss_quantity? * ss.ss_sales_price?).to_f64() > (50.0 / 100.0) * max(m.tpcds_cmax)?.to_f64()
            select c_customer_sk, ssales: sum(ss.ss_quantity? * ss.ss_sales_price?)
        )
        from sq3 in (
            from cs in db.catalog_sales()
            from c in db.customer()
            from d in db.date_dim()
            from f in frequent_ss_items
            from b in best_ss_customer
            where d.d_year? == 2000 && d.d_moy? == 2 && cs.cs_sold_date_sk? == d.d_date_sk
            where cs.cs_item_sk == f.item_sk && cs.cs_bill_customer_sk? == b.c_customer_sk
            where cs.cs_bill_customer_sk? == c.c_customer_sk
            group by c.c_last_name, c.c_first_name
            select c_last_name, c_first_name, sales: sum(cs.cs_quantity? * cs.cs_list_price?)
            union all (
                from ws in db.web_sales()
                from c in db.customer()
                from d in db.date_dim()
                from f in frequent_ss_items
                from b in best_ss_customer
                where d.d_year? == 2000 && d.d_moy? == 2 && ws.ws_sold_date_sk? == d.d_date_sk
                where ws.ws_item_sk == f.item_sk && ws.ws_bill_customer_sk? == b.c_customer_sk
                where ws.ws_bill_customer_sk? == c.c_customer_sk
                group by c.c_last_name, c.c_first_name
                select c_last_name, c_first_name, sales: sum(ws.ws_quantity? * ws.ws_list_price?)
            )
        )
        select sq3.c_last_name, sq3.c_first_name, sq3.sales
        order by c_last_name nulls first, c_first_name nulls first, sales nulls first
        limit 100
    })
}
