//! TPC-DS query 24.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        with ssales = (
            from ss in db.store_sales()
            from sr in db.store_returns()
            from s in db.store()
            from i in db.item()
            from c in db.customer()
            from ca in db.customer_address()
            where ss.ss_ticket_number == sr.sr_ticket_number && ss.ss_item_sk == sr.sr_item_sk
            where ss.ss_customer_sk? == c.c_customer_sk && ss.ss_item_sk == i.i_item_sk
            where ss.ss_store_sk? == s.s_store_sk && c.c_current_addr_sk? == ca.ca_address_sk
            where c.c_birth_country? != ca.ca_country?.to_uppercase() && s.s_zip? == ca.ca_zip? && s.s_market_id? == 8
            group by c.c_last_name, c.c_first_name, s.s_store_name, ca.ca_state, s.s_state, i.i_color,
                i.i_current_price, i.i_manager_id, i.i_units, i.i_size
            select c_last_name, c_first_name, s_store_name, ca_state, s_state, i_color, i_current_price, i_manager_id,
                i_units, i_size, netpaid: sum(ss.ss_net_paid)
        )
        from s in ssales
        where s.i_color? == "peach"
        group by s.c_last_name, s.c_first_name, s.s_store_name
        where sum(s.netpaid).to_f64() > (from s in ssales select 0.05 * avg(s.netpaid)?)?
        select c_last_name, c_first_name, s_store_name, paid: sum(s.netpaid)
        order by c_last_name, c_first_name, s_store_name
    })
}
