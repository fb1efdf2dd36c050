//! TPC-DS query 61.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from promotional_sales in (
            from ss in db.store_sales()
            from s in db.store()
            from p in db.promotion()
            from d in db.date_dim()
            from c in db.customer()
            from ca in db.customer_address()
            from i in db.item()
            where ss.ss_sold_date_sk? == d.d_date_sk && ss.ss_store_sk? == s.s_store_sk
            where ss.ss_promo_sk? == p.p_promo_sk && ss.ss_customer_sk? == c.c_customer_sk
            where ca.ca_address_sk == c.c_current_addr_sk? && ss.ss_item_sk == i.i_item_sk && ca.ca_gmt_offset? == -5
            where i.i_category? == "Jewelry"
            where p.p_channel_dmail? == "Y" || p.p_channel_email? == "Y" || p.p_channel_tv? == "Y"
            where s.s_gmt_offset? == -5 && d.d_year? == 1998 && d.d_moy? == 11
            select promotions: sum(ss.ss_ext_sales_price)
        )
        from all_sales in (
            from ss in db.store_sales()
            from s in db.store()
            from d in db.date_dim()
            from c in db.customer()
            from ca in db.customer_address()
            from i in db.item()
            where ss.ss_sold_date_sk? == d.d_date_sk && ss.ss_store_sk? == s.s_store_sk
            where ss.ss_customer_sk? == c.c_customer_sk && ca.ca_address_sk == c.c_current_addr_sk?
            where ss.ss_item_sk == i.i_item_sk && ca.ca_gmt_offset? == -5 && i.i_category? == "Jewelry"
            where s.s_gmt_offset? == -5 && d.d_year? == 1998 && d.d_moy? == 11
            select total: sum(ss.ss_ext_sales_price)
        )
        select promotional_sales.promotions, all_sales.total,
            share: promotional_sales.promotions.to_f64() / all_sales.total.to_f64() * 100.0
        order by promotions, total
        limit 100
    })
}
