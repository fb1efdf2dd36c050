//! Snapshots of where pipelines are cut, and of where conditions go.

use insta::assert_snapshot;
use pipewright::query;
use pipewright_examples::tpch::{Database, queries};
use pipewright_tests::shop::{customers, orders};

#[test]
fn tpch() {
    let db = Database::default();
    let plan = |number| format!("# Q{number}\n{}\n", queries::numbered(number, &db, 1).unwrap().plan());
    assert_snapshot!((1..=22).map(plan).collect::<String>());
}

#[test]
fn a_condition_that_can_fail_stays_behind_its_guards() {
    let (orders, customers) = (orders(0), customers());
    assert_snapshot!(
        query! {
            from o in &orders
            join c in &customers on o.customer == c.id && 100 / c.id > 1
            where 100 / o.quantity > 2 && o.region == "north"
            limit 5
            where c.name.contains("1")
            select o.id
        }
        .explain()
    );
}

#[test]
fn pipelines_share_the_sink_after_a_full_join_and_in_a_union() {
    let (orders, customers) = (orders(0), customers());
    assert_snapshot!(
        query! {
            from o in &orders full join c in &customers on o.customer == c.id select c.region
            union all (from o in &orders select o.note)
        }
        .explain()
    );
}

#[test]
fn a_recursion_builds_its_table_once() {
    let edges = [(1, 2)];
    assert_snapshot!(
        query! {
            with recursive reached = (from n in &[1] union (from e in &edges join r in reached on e.0 == r select e.1))
            from r in reached
            select (r, rank() over (order by r))
        }
        .explain()
    );
}
