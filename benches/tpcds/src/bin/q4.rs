//! TPC-DS query 4.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with year_total = (
            from c in db.customer()
            from ss in db.store_sales()
            from d in db.date_dim()
            where c.c_customer_sk == ss.ss_customer_sk? && ss.ss_sold_date_sk? == d.d_date_sk
            group by c.c_customer_id, c.c_first_name, c.c_last_name, c.c_preferred_cust_flag, c.c_birth_country,
                c.c_login, c.c_email_address, d.d_year
            select customer_id: c_customer_id, customer_first_name: c_first_name, customer_last_name: c_last_name,
                customer_preferred_cust_flag: c_preferred_cust_flag, customer_birth_country: c_birth_country,
                customer_login: c_login, customer_email_address: c_email_address, dyear: d_year,
                year_total: sum(
                    ((ss.ss_ext_list_price? - ss.ss_ext_wholesale_cost? - ss.ss_ext_discount_amt?)
                        + ss.ss_ext_sales_price?).to_f64() / 2.0
                ),
                sale_type: "s"
            union all (
                from c in db.customer()
                from cs in db.catalog_sales()
                from d in db.date_dim()
                where c.c_customer_sk == cs.cs_bill_customer_sk? && cs.cs_sold_date_sk? == d.d_date_sk
                group by c.c_customer_id, c.c_first_name, c.c_last_name, c.c_preferred_cust_flag, c.c_birth_country,
                    c.c_login, c.c_email_address, d.d_year
                select customer_id: c_customer_id, customer_first_name: c_first_name, customer_last_name: c_last_name,
                    customer_preferred_cust_flag: c_preferred_cust_flag, customer_birth_country: c_birth_country,
                    customer_login: c_login, customer_email_address: c_email_address, dyear: d_year,
                    year_total: sum(
                        ((cs.cs_ext_list_price? - cs.cs_ext_wholesale_cost? - cs.cs_ext_discount_amt?)
                            + cs.cs_ext_sales_price?).to_f64() / 2.0
                    ),
                    sale_type: "c"
            )
            union all (
                from c in db.customer()
                from ws in db.web_sales()
                from d in db.date_dim()
                where c.c_customer_sk == ws.ws_bill_customer_sk? && ws.ws_sold_date_sk? == d.d_date_sk
                group by c.c_customer_id, c.c_first_name, c.c_last_name, c.c_preferred_cust_flag, c.c_birth_country,
                    c.c_login, c.c_email_address, d.d_year
                select customer_id: c_customer_id, customer_first_name: c_first_name, customer_last_name: c_last_name,
                    customer_preferred_cust_flag: c_preferred_cust_flag, customer_birth_country: c_birth_country,
                    customer_login: c_login, customer_email_address: c_email_address, dyear: d_year,
                    year_total: sum(
                        ((ws.ws_ext_list_price? - ws.ws_ext_wholesale_cost? - ws.ws_ext_discount_amt?)
                            + ws.ws_ext_sales_price?).to_f64() / 2.0
                    ),
                    sale_type: "w"
            )
        )
        from t_s_firstyear in year_total
        from t_s_secyear in year_total
        from t_c_firstyear in year_total
        from t_c_secyear in year_total
        from t_w_firstyear in year_total
        from t_w_secyear in year_total
        where t_s_secyear.customer_id == t_s_firstyear.customer_id
        where t_s_firstyear.customer_id == t_c_secyear.customer_id
        where t_s_firstyear.customer_id == t_c_firstyear.customer_id
        where t_s_firstyear.customer_id == t_w_firstyear.customer_id
        where t_s_firstyear.customer_id == t_w_secyear.customer_id
        where t_s_firstyear.sale_type == "s" && t_c_firstyear.sale_type == "c" && t_w_firstyear.sale_type == "w"
        where t_s_secyear.sale_type == "s" && t_c_secyear.sale_type == "c" && t_w_secyear.sale_type == "w"
        where t_s_firstyear.dyear? == 2001 && t_s_secyear.dyear? == 2001 + 1
        where t_c_firstyear.dyear? == 2001 && t_c_secyear.dyear? == 2001 + 1
        where t_w_firstyear.dyear? == 2001 && t_w_secyear.dyear? == 2001 + 1
        where t_s_firstyear.year_total > 0.0 && t_c_firstyear.year_total > 0.0 && t_w_firstyear.year_total > 0.0
        where (if t_c_firstyear.year_total > 0.0 {
            Some(t_c_secyear.year_total / t_c_firstyear.year_total)
        } else {
            None
        })? > (if t_s_firstyear.year_total > 0.0 {
            Some(t_s_secyear.year_total / t_s_firstyear.year_total)
        } else {
            None
        })?
        where (if t_c_firstyear.year_total > 0.0 {
            Some(t_c_secyear.year_total / t_c_firstyear.year_total)
        } else {
            None
        })? > (if t_w_firstyear.year_total > 0.0 {
            Some(t_w_secyear.year_total / t_w_firstyear.year_total)
        } else {
            None
        })?
        select t_s_secyear.customer_id, t_s_secyear.customer_first_name, t_s_secyear.customer_last_name,
            t_s_secyear.customer_preferred_cust_flag
        order by customer_id nulls first, customer_first_name nulls first, customer_last_name nulls first,
            customer_preferred_cust_flag nulls first
        limit 100
    })
}
