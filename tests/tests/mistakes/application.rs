#![allow(unused)]

use std::collections::HashMap;

use pipewright::{KeyedTable, Record, Table, query, stream};
use pipewright_tests::shop::{Customer, Order};

fn main() {}

fn a_map_without_its_key(map: &HashMap<u32, Customer>) {
    let _ = query! { from c in map select c.name };
}

fn a_decimal_times_a_narrow_integer(orders: &[Order], count: u32) {
    let _ = query! { from o in orders select o.price * count };
    let _ = query! { from o in orders select count * o.price };
}

fn the_greater_of_two(orders: &[Order]) {
    let _ = query! { from o in orders select o.id, least: max(o.quantity, 0) };
}

fn a_whole_row_of_a_table(orders: &Table<Order>) {
    let _ = query! { from o in orders select ref o };
}

fn a_source_that_ends_with_the_query(customers: Vec<Customer>) {
    let _ = query! { from c in customers select ref c.name };
}

fn a_borrowed_key(orders: &[Order]) {
    let _ = query! { from o in orders group by o.region select ref region };
}

fn a_borrowing_subquery(orders: &[Order]) {
    let _ = query! { from o in (from o in orders select ref o) select o.id };
}

fn a_pattern_that_can_fail(orders: &[Order]) {
    let _ = query! { from o in orders let Some(discount) = o.discount select discount };
}

fn let_else(orders: &[Order]) {
    let _ = query! { from o in orders let Some(discount) = o.discount else { continue } };
}

fn let_under_or(orders: &[Order]) {
    let _ = query! { from o in orders where o.id > 1 || let Some(discount) = o.discount };
}

fn let_in_on(orders: &[Order]) {
    let _ = query! { from o in orders join p in orders on let Some(id) = p.customer select o.id };
}

fn a_pattern_of_another_struct(orders: &[Order]) {
    let _ = query! { from Customer { id, .. } in orders select id };
}

fn a_let_of_another_type(orders: &[Order]) {
    let _ = query! { from o in orders let id: &str = o.id select id };
}

fn exact_integers(orders: &[Order]) {
    let _ = query! { from o in orders select sum(o.id exact) };
    let _ = query! { from o in orders select max(o.discount exact) };
}

fn a_direction_by_a_column(orders: &[Order]) {
    let _ = query! { from o in orders order by o.id desc if o.quantity > 1 };
}

fn a_field_without_a_name(orders: &[Order]) {
    let _ = query! { from o in orders select order: { o.id, o.quantity + 1 } };
}

fn a_table_without_a_key() {
    let _ = size_of::<KeyedTable<Order>>();
}

#[derive(Record)]
struct OnlyAnIndex {
    #[record(index)]
    id: u32,
}

#[derive(Record)]
struct KeyedByAFloat {
    #[record(key)]
    size: f64,
}

fn a_variant_as_a_name(pairs: &[(u8, Option<u8>)]) {
    let _ = query! { from (first, None) in pairs select first };
}
