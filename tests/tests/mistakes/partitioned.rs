use pipewright::query;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Status {
    Open,
}

#[derive(Clone)]
struct Order {
    id: i64,
    status: Status,
    history: Vec<Status>,
    name: String,
}

fn main() {
    let orders: Vec<Order> = Vec::new();
    let _ = query! { partitioned from o in &orders group by o.status select status, n: count() };
    let _ = query! { partitioned from o in &orders join p in &orders on o.id == p.id order by p.id select o.history };
    let _ = query! { partitioned from o in &orders order by o.id };
    let _ = query! { partitioned from o in &orders order by o.id select o.nmae };
    let _ = query! { partitioned from o in &orders order by o.id select ref o.name };
    let _ = query! { partitioned move from o in &orders };
    let _ = query! { with all = (from o in &orders select o.id) partitioned from a in all };
    let _ = query! { from o in pipewright::shard(&orders) select o.id };
    let _ = query! { partitionned from o in &orders };
}
