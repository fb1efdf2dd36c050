//! Tables that change.

use std::collections::{BTreeMap, HashMap};

use pipewright::{Change, ErrorKind, KeyedTable, Record, Table, arrow, query};
use pipewright_tests::Strategy::{CodesAsKeys, SoughtIndex, SoughtKeys};
use pipewright_tests::runs;

use crate::maps::scanned;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Team(u16);

#[derive(Clone, Debug, PartialEq, Record)]
struct Ticket {
    #[record(key)]
    id: u64,
    #[record(index)]
    owner: Option<i32>,
    #[record(index)]
    team: Option<Team>,
    #[record(index)]
    title: String,
    state: Option<String>,
    cents: i64,
    tags: Vec<u8>,
}

fn ticket(id: u64, random: &mut fastrand::Rng) -> Ticket {
    Ticket {
        id,
        owner: Some(random.i32(-300..300)).filter(|_| random.u8(..9) > 0),
        team: Some(Team(random.u16(..500))).filter(|_| random.bool()),
        title: format!("{:020}", random.u32(..40_000)),
        state: ["open", "paid", "void"].get(random.usize(..4)).map(|&state| state.to_owned()),
        cents: (id as i64 / 1000 * 700 + random.i64(0..200)) << (40 * u8::from(random.u16(..5000) == 0)),
        tags: vec![random.u8(..); random.usize(..3)],
    }
}

fn sorted(rows: impl Iterator<Item = Ticket>) -> Vec<Ticket> {
    BTreeMap::from_iter(rows.map(|row| (row.id, row))).into_values().collect()
}

fn agree(table: &KeyedTable<Ticket>, model: &HashMap<u64, Ticket>, random: &mut fastrand::Rng) {
    let (rows, probe) = (sorted(model.values().cloned()), ticket(random.u64(..30_000), random));
    assert_eq!((table.len(), sorted(table.iter())), (rows.len(), rows.clone()));
    let (title, low) = (rows.first().map_or("", |row| &row.title), random.i64(0..20_000));
    let owners = [probe.owner, Some(3), None];
    macro_rules! same {
        ($($clause:tt)*) => {{
            let mut both = [query! { from t in table $($clause)* }.run(), query! { from t in &rows $($clause)* }.run()]
                .map(|result| Vec::from_iter(result.unwrap().iter().map(|row| format!("{row:?}"))));
            both.iter_mut().for_each(|rows| rows.sort());
            assert_eq!(both[0], both[1], stringify!($($clause)*));
        }};
    }
    same!(where t.id == probe.id select t);
    same!(where t.owner == probe.owner select t.id);
    same!(where t.team? == Team(7) select (t.id, t.tags));
    same!(where t.title == title select t.id);
    same!(where t.cents >= low && t.cents < low + 900 && t.state? != "void" select (t.id, t.title));
    same!(where t.owner? > 250 group by t.state, t.owner select (state, owner, count(), sum(t.cents), max(t.title)));
    same!(join o in &owners on o == t.owner select (t.id, t.state));
    same!(order by t.cents desc, t.id limit 5 select t.id);
}

#[test]
fn it_holds_what_a_map_would_and_so_do_its_snapshots() {
    let mut random = fastrand::Rng::with_seed(15);
    let (mut table, mut model) = (KeyedTable::new(), HashMap::new());
    // It grows past several blocks, shards and its dictionary, churns, empties and grows again.
    for (steps, removals) in [(30, 2), (30_000, 0), (50, 5), (40_000, 5), (60_000, 10), (0, 0), (9000, 1)] {
        let before = (table.clone(), model.clone());
        for _ in 0..steps {
            let id = random.u64(..30_000);
            if random.u8(..10) < removals {
                assert_eq!(table.remove(&id), model.remove(&id));
            } else {
                let row = ticket(id, &mut random);
                assert_eq!(table.upsert(row.clone()), model.insert(id, row));
            }
            assert_eq!(table.get(&(id ^ 1)).as_ref(), model.get(&(id ^ 1)));
        }
        let keeps = |row: &Ticket| steps > 0 && (steps < 100 || !row.id.is_multiple_of(97));
        table.retain(keeps);
        model.retain(|_, row| keeps(row));
        agree(&table, &model, &mut random);
        agree(&before.0, &before.1, &mut random);

        let mut replayed = before.1;
        for change in table.changes_since(&before.0) {
            match change {
                Change::Inserted(new) => assert_eq!(replayed.insert(new.id, new), None),
                Change::Updated { old, new } => assert!(old != new && replayed.insert(new.id, new) == Some(old)),
                Change::Removed(old) => assert_eq!(replayed.remove(&old.id), Some(old)),
                _ => unreachable!(),
            }
        }
        assert!(replayed == model);
    }
}

#[test]
fn queries_use_its_key_and_indexes() {
    let mut random = fastrand::Rng::with_seed(1);
    let all = Vec::from_iter((0..9000).map(|id| ticket(id, &mut random)));
    let (table, few) = (KeyedTable::from_iter(all.clone()), [5_u8, 9]);
    let of_owners = |owners: &[i32]| all.iter().filter(|row| row.owner.is_some_and(|it| owners.contains(&it))).count();
    let by_key = query! { from t in &table where t.id == 77 select t.cents };
    assert_eq!(scanned(&by_key, "&table"), 1);
    assert!(by_key.profile().unwrap().to_string().contains("to look rows up by their key"));
    runs(by_key).are([all[77].cents]).using(&[SoughtKeys]);
    runs(query! { from t in &table where t.owner == Some(5) select count() })
        .are([of_owners(&[5])])
        .using(&[SoughtIndex]);
    runs(query! { from f in &few join t in &table on t.id == f select t.id }).hold(few).using(&[SoughtKeys]);
    runs(query! { from f in &few left join t in &table on t.owner == f select count() })
        .are([of_owners(&[5, 9])])
        .using(&[SoughtIndex]);
    runs(query! { from f in &few where exists(from t in &table where t.id == f) }).are(few).using(&[SoughtKeys]);
    runs(query! { from t in &table where t.id == 9 select (from u in &table where u.title == t.title select count()) })
        .are([all.iter().filter(|row| row.title == all[9].title).count()])
        .using(&[SoughtKeys, SoughtIndex]);
    let teams = [Team(3)];
    runs(query! { from team in &teams join t in &table on t.team == team select count() })
        .are([all.iter().filter(|row| row.team == Some(Team(3))).count()])
        .using(&[SoughtIndex]);
    runs(query! { from t in &table group by t.state select count() > 0 }).are([true; 4]).using(&[CodesAsKeys]);
}

#[derive(Clone, Debug, PartialEq, Record)]
struct Seat {
    #[record(key, index)]
    hall: String,
    price: f64,
    #[record(key)]
    number: u16,
}

#[test]
fn a_key_may_have_several_fields() {
    let seat = |n: u16| Seat { hall: format!("h{}", n / 10), number: n % 10, price: n.into() };
    let mut seats = KeyedTable::from_iter((0..3000).map(seat));
    assert_eq!(seats.remove(&("h1".to_owned(), 2)), Some(seat(12)));
    assert_eq!((seats.get(&("h1".to_owned(), 2)), seats.get(&("h2".to_owned(), 1))), (None, Some(seat(21))));
    runs(query! { from s in &seats where s.number == 4 && s.hall == "h7" select s.price })
        .are([74.0])
        .using(&[SoughtKeys]);
    runs(query! { from s in &seats where s.hall == "h1" select count() }).are([9]).using(&[SoughtIndex]);
    runs(query! { from s in &seats where s.number == 2 select count() }).are([299]);
    let wanted = [("h3", 1), ("h4", 2)];
    runs(query! { from (hall, number) in &wanted join s in &seats on s.hall == hall && s.number == number select s.price })
        .hold([31.0, 42.0])
        .using(&[SoughtKeys]);
}

#[test]
fn a_key_may_be_text_or_generic() {
    #[derive(Debug, PartialEq, Record)]
    struct Named<V> {
        #[record(key)]
        name: String,
        #[record(index)]
        value: V,
    }
    let mut table =
        KeyedTable::from_iter([("a", 'x'), ("a", 'y')].map(|(name, value)| Named { name: name.into(), value }));
    runs(query! { from n in &table where n.value == 'y' select n.name }).are(["a"]).using(&[SoughtIndex]);
    assert_eq!((table.remove("a").map(|row| row.value), table.is_empty()), (Some('y'), true));
}

#[test]
fn loading_refuses_a_repeated_key() {
    let batches = |halls: u16| {
        let seats =
            query! { from n in 0..4_u16 select Seat { hall: format!("h{}", n % halls), number: 1, price: 0.0 } };
        seats.to_arrow().unwrap()
    };
    assert_eq!(KeyedTable::<Seat>::load(arrow(batches(4))).unwrap().len(), 4);
    let error = KeyedTable::<Seat>::load(arrow(batches(2))).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().starts_with("row 3 "), "{error}");
}

#[test]
fn a_table_gives_its_rows_back() {
    let rows = [1, 2].map(|number| Seat { hall: "h".into(), number, price: 0.5 });
    let table = Table::from_iter(rows.clone());
    assert_eq!((table.get(1).as_ref(), table.get(2)), (rows.last(), None));
    assert!(table.iter().eq(rows));
}

#[test]
fn an_option_behind_a_type_parameter_is_found() {
    #[derive(Clone, Record)]
    struct Entry<V> {
        #[record(key)]
        id: u32,
        #[record(index)]
        value: V,
    }
    let entries = KeyedTable::from_iter((0..2000).map(|id| Entry { id, value: Some(Team(id as u16)) }));
    runs(query! { from e in &entries where e.value == Some(Team(7)) select e.id }).are([7]).using(&[SoughtIndex]);
    runs(query! { from t in &[Team(9)] join e in &entries on e.value == t select e.id }).are([9]);
}
