#![allow(unused)]

use pipewright::query;
use pipewright_tests::shop::{Customer, Order};

fn main() {}

fn forgotten_question_mark(orders: &[Order]) {
    let _ = query! { from o in orders where o.discount > 0.1 };
}

fn forgotten_on_the_right(orders: &[Order]) {
    let _ = query! { from o in orders where 0.1 < o.discount };
}

fn two_options(orders: &[Order]) {
    let _ = query! { from o in orders where o.customer == o.customer.max(None) };
}

fn question_mark_on_a_result(orders: &[Order]) {
    let _ = query! { from o in orders select o.region.parse::<i32>()? };
}

fn sum_of_text(orders: &[Order]) {
    let _ = query! { from o in orders select sum(o.region) };
}

fn count_of_bool(orders: &[Order]) {
    let _ = query! { from o in orders select count(o.id > 1) };
}

fn mismatched_keys(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers on o.placed == c.id select o.id };
}

fn date_against_text(orders: &[Order]) {
    let _ = query! { from o in orders where o.placed > "2024-01-01" };
}

fn not_a_condition(orders: &[Order]) {
    let _ = query! { from o in orders where o.quantity };
}

fn not_a_key(orders: &[Order]) {
    let _ = query! { from o in orders group by o select count() };
}

fn no_order(orders: &[Order]) {
    let _ = query! { from o in orders order by o };
}

fn not_a_source(orders: &[Order]) {
    let _ = query! { from o in orders.len() select count() };
}

fn impossible_date(orders: &[Order]) {
    let _ = query! { from o in orders where o.placed > pipewright::date!(2023-02-29) };
}

fn captured_rc(orders: &[Order]) {
    let least = std::rc::Rc::new(1);
    let _ = query! { from o in orders where o.id > *least };
}

fn union_of_other_types(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders select o.id union (from c in customers select c.name) };
}

fn missing_in_arithmetic(orders: &[Order]) {
    let _ = query! { from o in orders select o.discount * 2.0 };
}

fn float_against_decimal(orders: &[Order]) {
    let _ = query! { from o in orders where o.price > 0.5 };
}

fn two_integer_types(orders: &[Order]) {
    let _ = query! { from o in orders select sum(o.id * o.quantity) };
}

fn decimal_times_float(orders: &[Order]) {
    let _ = query! { from o in orders select o.price * 1.2 };
}

fn average_of_text(orders: &[Order]) {
    let _ = query! { from o in orders select avg(o.region) };
}

fn correlation_of_text(orders: &[Order]) {
    let _ = query! { from o in orders select corr(o.id, o.region) };
}

fn range_of_text(orders: &[Order]) {
    let _ = query! { from o in orders select count() over (order by o.region range -1..=0) };
}

fn mismatched_keys_of_a_left_join(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders left join c in customers on o.region == c.id select o.id };
}

fn not_a_list(orders: &[Order]) {
    let _ = query! { from o in orders from n in o.quantity select n };
}

fn not_clone(locks: &[std::sync::Mutex<i32>]) {
    let _ = query! { from lock in locks };
}

fn one_of_two_comparisons(orders: &[Order]) {
    let _ = query! { from o in orders where o.id > 1 && o.discount < 0.1 && o.quantity > 2 };
}

fn sum_equal_to_a_float(orders: &[Order]) {
    let _ = query! { from o in orders group by o.region where sum(o.price) == 0.5 select region };
}

fn mismatched_keys_of_a_grouped_left_join(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from c in customers left join o in orders on o.region == c.id group by c.id select count(o.id) };
}

fn quotient_of_decimals(orders: &[Order]) {
    let _ = query! { from o in orders select o.price / o.price };
}

fn date_plus_number(orders: &[Order]) {
    let _ = query! { from o in orders select o.placed + 5 };
}

fn option_against_literal(orders: &[Order]) {
    let _ = query! { from o in orders where o.customer == 2000 };
}
