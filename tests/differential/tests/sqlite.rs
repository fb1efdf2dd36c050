//! The generated queries, in one process.

pipewright_differential::cases!("cases");

#[test]
fn random_queries_give_the_rows_of_sqlite() {
    pipewright_differential::check(cases::CASES);
}
