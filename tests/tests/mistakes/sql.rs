#![allow(unused)]

use pipewright::query;
use pipewright_tests::shop::{Customer, Order};

fn main() {}

fn equals(orders: &[Order]) {
    let _ = query! { from o in orders where o.id > 0 && o.region = "north" };
}

fn equals_in_on(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers on o.token = c.token select o.id };
}

fn unequal(orders: &[Order]) {
    let _ = query! { from o in orders where o.id <> 1 };
}

fn upper_case_and(orders: &[Order]) {
    let _ = query! { from o in orders where o.id > 1 AND o.id < 5 };
}

fn upper_case_clause(orders: &[Order]) {
    let _ = query! { from o in orders WHERE o.id > 1 };
}

fn upper_case_start(orders: &[Order]) {
    let _ = query! { FROM o IN orders };
}

fn upper_case_aggregate(orders: &[Order]) {
    let _ = query! { from o in orders select SUM(o.id) };
}

fn not(orders: &[Order]) {
    let _ = query! { from o in orders where not o.region.is_empty() };
}

fn is_null(orders: &[Order]) {
    let _ = query! { from o in orders where o.note is null };
}

fn is_not_null(orders: &[Order]) {
    let _ = query! { from o in orders where o.note is not null };
}

fn in_a_list(orders: &[Order]) {
    let _ = query! { from o in orders where o.id in (1, 2) };
}

fn not_in_a_list(orders: &[Order]) {
    let _ = query! { from o in orders where o.id not in (1, 2) };
}

fn between(orders: &[Order]) {
    let _ = query! { from o in orders where o.id between 1 and 5 };
}

fn like(orders: &[Order]) {
    let _ = query! { from o in orders where o.region like "n%" };
}

fn case(orders: &[Order]) {
    let _ = query! { from o in orders select case when o.id > 1 then 1 else 0 end };
}

fn alias(orders: &[Order]) {
    let _ = query! { from o in orders select sum(o.id) as total };
}

fn assigned_name(orders: &[Order]) {
    let _ = query! { from o in orders select total = sum(o.id) };
}

fn alias_after_table(orders: &[Order]) {
    let _ = query! { from orders o };
}

fn outer(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders left outer join c in customers on o.token == c.token select o.id };
}

fn using(orders: &[Order], customers: &[Customer]) {
    let _ = query! { from o in orders join c in customers using (token) select o.id };
}

fn star(orders: &[Order]) {
    let _ = query! { from o in orders select * };
}

fn top(orders: &[Order]) {
    let _ = query! { from o in orders select top 10 o.id };
}

fn limit_with_offset(orders: &[Order]) {
    let _ = query! { from o in orders limit 20, 10 };
}

fn order_by_position(orders: &[Order]) {
    let _ = query! { from o in orders select o.id, o.region order by 2 desc };
}

fn group_by_position(orders: &[Order]) {
    let _ = query! { from o in orders group by 1 select count() };
}

fn semicolon(orders: &[Order]) {
    let _ = query! { from o in orders let n = o.id; select n };
}
