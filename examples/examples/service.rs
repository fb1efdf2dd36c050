//! A small billing service whose data changes while it answers.
//!
//! One thread applies events and publishes snapshots. Each request takes the latest, and so sees one consistent
//! version for as long as it needs, while the writer goes on.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use pipewright::{Change, Date, Decimal, Decimal128, Error, KeyedTable, Page, Plan, Query, Record, date, query};

const CUSTOMERS: u32 = 1000;
const INVOICES: u64 = 200_000;

#[derive(Clone, Debug, PartialEq)]
enum Status {
    Open,
    Paid { on: Date },
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Invoice {
    #[record(key)]
    id: u64,
    #[record(index)]
    customer: u32,
    issued: Date,
    amount: Decimal<2>,
    status: Status,
}

struct Customer {
    name: String,
    region: &'static str,
}

enum Event {
    Issued(Invoice),
    Paid(u64),
    Cancelled(u64),
}

struct Service {
    customers: HashMap<u32, Customer>,
    published: Mutex<KeyedTable<Invoice>>,
}

/// An invoice that is not paid, with its customer.
struct Debt<'a> {
    customer: &'a Customer,
    amount: Decimal<2>,
}

impl Service {
    fn snapshot(&self) -> KeyedTable<Invoice> {
        self.published.lock().expect("no holder panics").clone()
    }

    /// Publishes after each batch, since the first write to a block after a snapshot copies it.
    fn apply(&self, events: Receiver<Event>) {
        let mut invoices = self.snapshot();
        while let Ok(first) = events.recv() {
            for event in [first].into_iter().chain(events.try_iter().take(10_000)) {
                match event {
                    Event::Issued(invoice) => invoices.upsert(invoice),
                    Event::Cancelled(id) => invoices.remove(&id),
                    Event::Paid(id) => invoices.get(&id).and_then(|invoice| {
                        invoices.upsert(Invoice {
                            status: Status::Paid { on: invoice.issued.add_days(id as i64 % 40) },
                            ..invoice
                        })
                    }),
                };
            }
            *self.published.lock().expect("no holder panics") = invoices.clone();
        }
    }

    /// The join that several reports share.
    fn debts<'a>(&'a self, invoices: &'a KeyedTable<Invoice>) -> Query<impl Plan<Row = Debt<'a>>> {
        query! {
            from i in invoices
            where let Status::Open = i.status
            join (id, customer) in &self.customers on id == i.customer
            select ref Debt { customer, amount: i.amount }
        }
    }

    /// The total and the totals by region agree, since both read one snapshot.
    fn owed(&self) -> Result<(Decimal128<2>, String), Error> {
        let invoices = self.snapshot();
        let debts = self.debts(&invoices);
        let total = query! { from d in &debts select sum(d.amount) }.one()?;
        let regions = query! {
            from d in &debts
            group by region: d.customer.region
            order by region
            select region, owed: sum(d.amount), largest: arg_max(d.customer.name, (d.amount, d.customer.name))
        }
        .run()?;
        assert_eq!(query! { from r in &regions select sum(r.owed) }.one()?, total);
        Ok((total, regions.to_string()))
    }

    /// It reads only that customer's rows, through the index.
    fn payments(&self, customer: u32, newest_first: bool, page: usize) -> Result<Page<(u64, i64)>, Error> {
        query! {
            from i in self.snapshot()
            where i.customer == customer && let Status::Paid { on } = i.status
            order by on desc if newest_first, i.id
            select (i.id, on.days_since(i.issued))
        }
        .page(page * 3, 3)
    }
}

fn events() -> impl Iterator<Item = Event> {
    (0..INVOICES).flat_map(|id| {
        let (customer, amount) = ((id * 7919) as u32 % CUSTOMERS, Decimal::from_units(id as i64 * 37 % 50_000));
        let issued = date!(2026 - 01 - 01).add_days(id as i64 / 1000);
        let earlier = id.checked_sub(500).filter(|id| id % 3 > 0);
        let follow_up = earlier.map(if id % 11 == 0 { Event::Cancelled } else { Event::Paid });
        [Event::Issued(Invoice { id, customer, issued, amount, status: Status::Open })].into_iter().chain(follow_up)
    })
}

fn main() -> Result<(), Error> {
    let customer = |id| Customer { name: format!("customer {id}"), region: ["east", "north", "west"][id as usize % 3] };
    let service =
        Service { customers: (0..CUSTOMERS).map(|id| (id, customer(id))).collect(), published: Mutex::default() };
    let (sender, receiver) = sync_channel(10_000);
    let midway = thread::scope(|scope| {
        let writer = scope.spawn(|| service.apply(receiver));
        scope.spawn(move || events().try_for_each(|event| sender.send(event)));
        let (mut answers, mut midway) = (0, service.snapshot());
        while !writer.is_finished() {
            service.owed()?;
            answers += 1;
            midway = Some(service.snapshot()).filter(|now| now.len() < INVOICES as usize / 2).unwrap_or(midway);
        }
        println!("answered {answers} reports while the invoices changed");
        Ok::<_, Error>(midway)
    })?;

    let (total, regions) = service.owed()?;
    println!("{total} is owed:\n{regions}");
    let page = service.payments(7, true, 0)?;
    println!("customer 7 has paid {} invoices; the last, with their days: {:?}", page.total, page.rows);
    let updated =
        service.snapshot().changes_since(&midway).filter(|change| matches!(change, Change::Updated { .. })).count();
    println!("since the snapshot of {} invoices, {updated} of those have been paid", midway.len());
    Ok(())
}
