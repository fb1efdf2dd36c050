#![allow(unused)]

use pipewright::query;
use pipewright_tests::shop::{Customer, Order};

fn main() {}

fn not_grouped(orders: &[Order]) {
    let _ = query! { from o in orders group by o.region select region, o.id };
}

fn dropped(orders: &[Order]) {
    let _ = query! { from o in orders select o.id where o.quantity > 1 };
}

fn duplicate_name(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers on o.token == c.token select o.id, c.id };
}

fn compared_with_itself(orders: &[Order]) {
    let _ = query! { from o in orders group by o.region where o.region == region select count() };
}

fn aggregate_in_where(orders: &[Order]) {
    let _ = query! { from o in orders where sum(o.id) > 1 };
}

fn nested_aggregates(orders: &[Order]) {
    let _ = query! { from o in orders select max(sum(o.id)) };
}

fn column_in_limit(orders: &[Order]) {
    let _ = query! { from o in orders limit o.id };
}

fn different_columns(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders select o.id, o.region union (from c in customers select c.id, c.name) };
}

fn no_such_column(orders: &[Order]) {
    let _ = query! { from t in (from o in orders select o.id, o.region) select t.regoin };
}

fn two_values(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders select (from c in customers select c.id, c.name) };
}

fn misspelt_column(orders: &[Order]) {
    let _ = query! { from o in orders where o.quantiy > 1 };
}

fn misspelt_unused_column(orders: &[Order]) {
    let _ = query! { from o in orders let unused = o.quantiy select o.id };
}

fn misspelt_alias(orders: &[Order]) {
    let _ = query! { from o in orders select p.id };
}

fn misspelt_in_arithmetic(orders: &[Order]) {
    let _ = query! { from o in orders select 2 * (o.quantiy + 1) * o.quantiy };
}

fn misspelt_in_aggregate(orders: &[Order]) {
    let _ = query! { from o in orders select total: sum(o.quantiy), n: count() };
}

fn misspelt_in_count(orders: &[Order]) {
    let _ = query! { from o in orders select count(o.noet) };
}

fn misspelt_group_key(orders: &[Order]) {
    let _ = query! { from o in orders group by o.regoin select regoin, n: count() order by n };
}

fn misspelt_sort_key(orders: &[Order]) {
    let _ = query! { from o in orders order by o.palced desc limit 3 select o.id };
}

fn misspelt_join_key(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers on o.token == c.tokn select o.id };
}

fn misspelt_receiver(orders: &[Order]) {
    let _ = query! { from o in orders where o.regoin.starts_with("n") select o.id };
}

fn misspelt_missing_value(orders: &[Order]) {
    let _ = query! { from o in orders where o.discont? > 0.1 };
}

fn misspelt_method(orders: &[Order]) {
    let _ = query! { from o in orders select o.region.lenght() };
}

fn misspelt_source(orders: &[Order]) {
    let _ = query! { from o in ordres select o.id };
}

fn column_without_alias(orders: &[Order]) {
    let _ = query! { from o in orders where quantity > 1 };
}
