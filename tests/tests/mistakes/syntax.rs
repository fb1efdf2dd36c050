#![allow(unused)]

use pipewright::query;
use pipewright_tests::shop::{Customer, Order};

fn main() {}

fn select_first(orders: &[Order]) {
    let _ = query! { select o.id from o in orders };
}

fn sql_and(orders: &[Order]) {
    let _ = query! { from o in orders where o.id > 1 and o.id < 5 };
}

fn having(orders: &[Order]) {
    let _ = query! { from o in orders group by o.region having count() > 1 select region };
}

fn count_star(orders: &[Order]) {
    let _ = query! { from o in orders select count(*) };
}

fn select_distinct(orders: &[Order]) {
    let _ = query! { from o in orders select distinct o.region };
}

fn misspelt_clause(orders: &[Order]) {
    let _ = query! { from o in orders wher o.id > 1 };
}

fn no_on(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers select o.id };
}

fn unnamed_item(orders: &[Order]) {
    let _ = query! { from o in orders select o.id, o.quantity + 1 };
}

fn no_select(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers on o.token == c.token };
}

fn min_of_two(orders: &[Order]) {
    let _ = query! { from o in orders select min(o.id, 5) };
}

fn window_without_over(orders: &[Order]) {
    let _ = query! { from o in orders select row_number() };
}

fn frame_of_a_rank(orders: &[Order]) {
    let _ = query! { from o in orders select rank() over (order by o.id rows -1..=0) };
}

fn asof_without_inequality(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders asof join c in customers on o.token == c.token select o.id };
}

fn one_word(orders: &[Order]) {
    let _ = query! { from o in orders orderby o.id };
}

fn half_typed(orders: &[Order]) {
    let _ = query! { from o in orders where o. };
}
