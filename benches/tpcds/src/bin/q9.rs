//! TPC-DS query 9.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from r in db.reason()
        where r.r_reason_sk == 1
        select
            bucket1: if (
                from ss in db.store_sales() where (1..=20).contains(&ss.ss_quantity?) select count()
            ) > 74129 {
                (from ss in db.store_sales() where (1..=20).contains(&ss.ss_quantity?)
                    select avg(ss.ss_ext_discount_amt))
            } else {
                (from ss in db.store_sales() where (1..=20).contains(&ss.ss_quantity?)
                    select avg(ss.ss_net_paid))
            },
            bucket2: if (
                from ss in db.store_sales() where (21..=40).contains(&ss.ss_quantity?) select count()
            ) > 122840 {
                (from ss in db.store_sales() where (21..=40).contains(&ss.ss_quantity?)
                    select avg(ss.ss_ext_discount_amt))
            } else {
                (from ss in db.store_sales() where (21..=40).contains(&ss.ss_quantity?)
                    select avg(ss.ss_net_paid))
            },
            bucket3: if (
                from ss in db.store_sales() where (41..=60).contains(&ss.ss_quantity?) select count()
            ) > 56580 {
                (from ss in db.store_sales() where (41..=60).contains(&ss.ss_quantity?)
                    select avg(ss.ss_ext_discount_amt))
            } else {
                (from ss in db.store_sales() where (41..=60).contains(&ss.ss_quantity?)
                    select avg(ss.ss_net_paid))
            },
            bucket4: if (
                from ss in db.store_sales() where (61..=80).contains(&ss.ss_quantity?) select count()
            ) > 10097 {
                (from ss in db.store_sales() where (61..=80).contains(&ss.ss_quantity?)
                    select avg(ss.ss_ext_discount_amt))
            } else {
                (from ss in db.store_sales() where (61..=80).contains(&ss.ss_quantity?)
                    select avg(ss.ss_net_paid))
            },
            bucket5: if (
                from ss in db.store_sales() where (81..=100).contains(&ss.ss_quantity?) select count()
            ) > 165306 {
                (from ss in db.store_sales() where (81..=100).contains(&ss.ss_quantity?)
                    select avg(ss.ss_ext_discount_amt))
            } else {
                (from ss in db.store_sales() where (81..=100).contains(&ss.ss_quantity?)
                    select avg(ss.ss_net_paid))
            }
    })
}
