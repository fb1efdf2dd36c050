//! TPC-DS query 64.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with cs_ui = (
            from cs in db.catalog_sales()
            from cr in db.catalog_returns()
            where cs.cs_item_sk == cr.cr_item_sk && cs.cs_order_number == cr.cr_order_number
            group by cs.cs_item_sk
            where sum(cs.cs_ext_list_price)
                > 2 * sum(cr.cr_refunded_cash? + cr.cr_reversed_charge? + cr.cr_store_credit?)
            select cs_item_sk, sale: sum(cs.cs_ext_list_price),
                refund: sum(cr.cr_refunded_cash? + cr.cr_reversed_charge? + cr.cr_store_credit?)
        )
        with cross_sales = (
            from ss in db.store_sales()
            from sr in db.store_returns()
            from ui in cs_ui
            from d1 in db.date_dim()
            from d2 in db.date_dim()
            from d3 in db.date_dim()
            from s in db.store()
            from c in db.customer()
            from cd1 in db.customer_demographics()
            from cd2 in db.customer_demographics()
            from p in db.promotion()
            from hd1 in db.household_demographics()
            from hd2 in db.household_demographics()
            from ad1 in db.customer_address()
            from ad2 in db.customer_address()
            from ib1 in db.income_band()
            from ib2 in db.income_band()
            from i in db.item()
            where ss.ss_store_sk? == s.s_store_sk && ss.ss_sold_date_sk? == d1.d_date_sk
            where ss.ss_customer_sk? == c.c_customer_sk && ss.ss_cdemo_sk? == cd1.cd_demo_sk
            where ss.ss_hdemo_sk? == hd1.hd_demo_sk && ss.ss_addr_sk? == ad1.ca_address_sk
            where ss.ss_item_sk == i.i_item_sk && ss.ss_item_sk == sr.sr_item_sk
            where ss.ss_ticket_number == sr.sr_ticket_number && ss.ss_item_sk == ui.cs_item_sk
            where c.c_current_cdemo_sk? == cd2.cd_demo_sk && c.c_current_hdemo_sk? == hd2.hd_demo_sk
            where c.c_current_addr_sk? == ad2.ca_address_sk && c.c_first_sales_date_sk? == d2.d_date_sk
            where c.c_first_shipto_date_sk? == d3.d_date_sk && ss.ss_promo_sk? == p.p_promo_sk
            where hd1.hd_income_band_sk? == ib1.ib_income_band_sk && hd2.hd_income_band_sk? == ib2.ib_income_band_sk
            where cd1.cd_marital_status? != cd2.cd_marital_status?
            where ["purple", "burlywood", "indian", "spring", "floral", "medium"].contains(&i.i_color?)
            where (64..=64 + 10).contains(&i.i_current_price?) && (64 + 1..=64 + 15).contains(&i.i_current_price?)
            group by product_name: i.i_product_name, item_sk: i.i_item_sk, store_name: s.s_store_name,
                store_zip: s.s_zip, b_street_number: ad1.ca_street_number, b_street_name: ad1.ca_street_name,
                b_city: ad1.ca_city, b_zip: ad1.ca_zip, c_street_number: ad2.ca_street_number,
                c_street_name: ad2.ca_street_name, c_city: ad2.ca_city, c_zip: ad2.ca_zip, syear: d1.d_year,
                fsyear: d2.d_year, s2year: d3.d_year
            select product_name, item_sk, store_name, store_zip, b_street_number, b_street_name, b_city, b_zip,
                c_street_number, c_street_name, c_city, c_zip, syear, fsyear, s2year, cnt: count(),
                s1: sum(ss.ss_wholesale_cost), s2: sum(ss.ss_list_price), s3: sum(ss.ss_coupon_amt)
        )
        from cs1 in cross_sales
        from cs2 in cross_sales
        where cs1.item_sk == cs2.item_sk && cs1.syear? == 1999 && cs2.syear? == 1999 + 1 && cs2.cnt <= cs1.cnt
        where cs1.store_name? == cs2.store_name? && cs1.store_zip? == cs2.store_zip?
        select cs1.product_name, cs1.store_name, cs1.store_zip, cs1.b_street_number, cs1.b_street_name, cs1.b_city,
            cs1.b_zip, cs1.c_street_number, cs1.c_street_name, cs1.c_city, cs1.c_zip, cs1syear: cs1.syear,
            cs1cnt: cs1.cnt, s11: cs1.s1, s21: cs1.s2, s31: cs1.s3, s12: cs2.s1, s22: cs2.s2, s32: cs2.s3, cs2.syear,
            cs2.cnt
        order by product_name, store_name, cnt, s11, s12
    })
}
