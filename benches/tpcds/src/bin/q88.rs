//! TPC-DS query 88.

use pipewright::query;
use pipewright_tpcds::{Database, Outcome};

fn main() -> Outcome {
    let db = &Database::open()?;
    db.serve(query! {
        from s1 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 8 && t.t_minute? >= 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h8_30_to_9: count()
        )
        from s2 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 9 && t.t_minute? < 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h9_to_9_30: count()
        )
        from s3 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 9 && t.t_minute? >= 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h9_30_to_10: count()
        )
        from s4 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 10 && t.t_minute? < 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h10_to_10_30: count()
        )
        from s5 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 10 && t.t_minute? >= 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h10_30_to_11: count()
        )
        from s6 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 11 && t.t_minute? < 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h11_to_11_30: count()
        )
        from s7 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 11 && t.t_minute? >= 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h11_30_to_12: count()
        )
        from s8 in (
            from ss in db.store_sales()
            from hd in db.household_demographics()
            from t in db.time_dim()
            from s in db.store()
            where ss.ss_sold_time_sk? == t.t_time_sk && ss.ss_hdemo_sk? == hd.hd_demo_sk
            where ss.ss_store_sk? == s.s_store_sk && t.t_hour? == 12 && t.t_minute? < 30
            where hd.hd_dep_count? == 4 && hd.hd_vehicle_count? <= 4 + 2
                || hd.hd_dep_count? == 2 && hd.hd_vehicle_count? <= 2 + 2
                || hd.hd_dep_count? == 0 && hd.hd_vehicle_count? <= 0 + 2
            where s.s_store_name? == "ese"
            select h12_to_12_30: count()
        )
        select s1.h8_30_to_9, s2.h9_to_9_30, s3.h9_30_to_10, s4.h10_to_10_30, s5.h10_30_to_11, s6.h11_to_11_30,
            s7.h11_30_to_12, s8.h12_to_12_30
    })
}
