//! TPC-DS query 14.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with cross_items = (
            from i in db.item()
            from sq1 in (
                from ss in db.store_sales()
                from iss in db.item()
                from d1 in db.date_dim()
                where ss.ss_item_sk == iss.i_item_sk && ss.ss_sold_date_sk? == d1.d_date_sk
                where (1999..=1999 + 2).contains(&d1.d_year?)
                select brand_id: iss.i_brand_id, class_id: iss.i_class_id, category_id: iss.i_category_id
                intersect (
                    from cs in db.catalog_sales()
                    from ics in db.item()
                    from d2 in db.date_dim()
                    where cs.cs_item_sk == ics.i_item_sk && cs.cs_sold_date_sk? == d2.d_date_sk
                    where (1999..=1999 + 2).contains(&d2.d_year?)
                    select brand_id: ics.i_brand_id, class_id: ics.i_class_id, category_id: ics.i_category_id
                )
                intersect (
                    from ws in db.web_sales()
                    from iws in db.item()
                    from d3 in db.date_dim()
                    where ws.ws_item_sk == iws.i_item_sk && ws.ws_sold_date_sk? == d3.d_date_sk
                    where (1999..=1999 + 2).contains(&d3.d_year?)
                    select brand_id: iws.i_brand_id, class_id: iws.i_class_id, category_id: iws.i_category_id
                )
            )
            where i.i_brand_id? == sq1.brand_id? && i.i_class_id? == sq1.class_id?
            where i.i_category_id? == sq1.category_id?
            select ss_item_sk: i.i_item_sk
        )
        with avg_sales = (
            from sq2 in (
                from ss in db.store_sales()
                from d in db.date_dim()
                where ss.ss_sold_date_sk? == d.d_date_sk && (1999..=1999 + 2).contains(&d.d_year?)
                select quantity: ss.ss_quantity, list_price: ss.ss_list_price
                union all (
                    from cs in db.catalog_sales()
                    from d in db.date_dim()
                    where cs.cs_sold_date_sk? == d.d_date_sk && (1999..=1999 + 2).contains(&d.d_year?)
                    select quantity: cs.cs_quantity, list_price: cs.cs_list_price
                )
                union all (
                    from ws in db.web_sales()
                    from d in db.date_dim()
                    where ws.ws_sold_date_sk? == d.d_date_sk && (1999..=1999 + 2).contains(&d.d_year?)
                    select quantity: ws.ws_quantity, list_price: ws.ws_list_price
                )
            )
            select average_sales: avg(sq2.quantity? * sq2.list_price?)
        )
        from y in (
            from ss in db.store_sales()
            from i in db.item()
            from d in db.date_dim()
            where exists(from x in cross_items where x.ss_item_sk == ss.ss_item_sk)
            where ss.ss_item_sk == i.i_item_sk && ss.ss_sold_date_sk? == d.d_date_sk && d.d_year? == 1999 + 2
            where d.d_moy? == 11
            group by i.i_brand_id, i.i_class_id, i.i_category_id
            where sum(ss.ss_quantity? * ss.ss_list_price?).to_f64() > (from a in avg_sales select a.average_sales)?
            select channel: "store", i_brand_id, i_class_id, i_category_id,
                sales: sum(ss.ss_quantity? * ss.ss_list_price?), number_sales: count()
            union all (
                from cs in db.catalog_sales()
                from i in db.item()
                from d in db.date_dim()
                where exists(from x in cross_items where x.ss_item_sk == cs.cs_item_sk)
                where cs.cs_item_sk == i.i_item_sk && cs.cs_sold_date_sk? == d.d_date_sk && d.d_year? == 1999 + 2
                where d.d_moy? == 11
                group by i.i_brand_id, i.i_class_id, i.i_category_id
                where sum(cs.cs_quantity? * cs.cs_list_price?).to_f64() > (from a in avg_sales select a.average_sales)?
                select channel: "catalog", i_brand_id, i_class_id, i_category_id,
                    sales: sum(cs.cs_quantity? * cs.cs_list_price?), number_sales: count()
            )
            union all (
                from ws in db.web_sales()
                from i in db.item()
                from d in db.date_dim()
                where exists(from x in cross_items where x.ss_item_sk == ws.ws_item_sk)
                where ws.ws_item_sk == i.i_item_sk && ws.ws_sold_date_sk? == d.d_date_sk && d.d_year? == 1999 + 2
                where d.d_moy? == 11
                group by i.i_brand_id, i.i_class_id, i.i_category_id
                where sum(ws.ws_quantity? * ws.ws_list_price?).to_f64() > (from a in avg_sales select a.average_sales)?
                select channel: "web", i_brand_id, i_class_id, i_category_id,
                    sales: sum(ws.ws_quantity? * ws.ws_list_price?), number_sales: count()
            )
        )
        group by rollup(y.channel, y.i_brand_id, y.i_class_id, y.i_category_id)
        select channel, i_brand_id, i_class_id, i_category_id, sum_sales: sum(y.sales),
            sum_number_sales: sum(y.number_sales)
        order by channel nulls first, i_brand_id nulls first, i_class_id nulls first, i_category_id nulls first
        limit 100
    })
}
