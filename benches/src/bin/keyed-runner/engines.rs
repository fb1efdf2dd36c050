//! The statements of the jobs, in Pipewright and in SQLite.

use pipewright::{KeyedTable, query};
use pipewright_benches::Outcome;
use rusqlite::{Connection, OptionalExtension};

use crate::Account;

pub trait Engine {
    /// Zero for an id that is not there.
    fn cents(&mut self, id: i64) -> Outcome<i64>;
    fn owed(&mut self, customer: i64) -> Outcome<i64>;
    /// The greatest total of a region.
    fn report(&mut self) -> Outcome<i64>;
    /// Of all rows, to check them between the jobs. A report would leave SQLite's next job to tidy up after its sort.
    fn total(&mut self) -> Outcome<i64>;
    /// In one transaction.
    fn upsert(&mut self, rows: &mut dyn Iterator<Item = Account>) -> Outcome;
    fn remove(&mut self, id: i64) -> Outcome;
}

impl Engine for KeyedTable<Account> {
    fn cents(&mut self, id: i64) -> Outcome<i64> {
        Ok(self.get(&id).map_or(0, |account| account.cents))
    }

    fn owed(&mut self, customer: i64) -> Outcome<i64> {
        Ok(query! { from a in &*self where a.customer == customer select sum(a.cents) }.one()?)
    }

    fn report(&mut self) -> Outcome<i64> {
        Ok(query! { from a in &*self group by a.region select total: sum(a.cents) order by total desc limit 1 }
            .one()?
            .total)
    }

    fn total(&mut self) -> Outcome<i64> {
        Ok(query! { from a in &*self select sum(a.cents) }.one()?)
    }

    fn upsert(&mut self, rows: &mut dyn Iterator<Item = Account>) -> Outcome {
        self.extend(rows);
        Ok(())
    }

    fn remove(&mut self, id: i64) -> Outcome {
        KeyedTable::remove(self, &id);
        Ok(())
    }
}

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn new(mut rows: impl Iterator<Item = Account>) -> Outcome<Self> {
        let mut database = Self(Connection::open_in_memory()?);
        database.0.execute_batch(
            "pragma journal_mode = off; pragma temp_store = memory; pragma locking_mode = exclusive;
            create table accounts (id integer primary key, customer integer, region text, cents integer)",
        )?;
        database.upsert(&mut rows)?;
        database.0.execute_batch("create index by_customer on accounts (customer); analyze")?;
        Ok(database)
    }

    fn number(&self, sql: &str, parameters: impl rusqlite::Params) -> Outcome<i64> {
        Ok(self.0.prepare_cached(sql)?.query_row(parameters, |row| row.get(0)).optional()?.flatten().unwrap_or(0))
    }
}

impl Engine for Sqlite {
    fn cents(&mut self, id: i64) -> Outcome<i64> {
        self.number("select cents from accounts where id = ?", [id])
    }

    fn owed(&mut self, customer: i64) -> Outcome<i64> {
        self.number("select sum(cents) from accounts where customer = ?", [customer])
    }

    fn report(&mut self) -> Outcome<i64> {
        self.number("select sum(cents) from accounts group by region order by 1 desc limit 1", [])
    }

    fn total(&mut self) -> Outcome<i64> {
        self.number("select sum(cents) from accounts", [])
    }

    fn upsert(&mut self, rows: &mut dyn Iterator<Item = Account>) -> Outcome {
        // A single statement is a transaction already.
        let transaction = (rows.size_hint().0 > 1).then(|| self.0.unchecked_transaction()).transpose()?;
        let mut statement = self.0.prepare_cached(
            "insert into accounts values (?, ?, ?, ?) on conflict do update set region = excluded.region, cents = excluded.cents",
        )?;
        for row in rows {
            statement.execute((row.id, row.customer, row.region, row.cents))?;
        }
        Ok(transaction.map_or(Ok(()), |transaction| transaction.commit())?)
    }

    fn remove(&mut self, id: i64) -> Outcome {
        Ok(self.0.prepare_cached("delete from accounts where id = ?")?.execute([id]).map(drop)?)
    }
}
