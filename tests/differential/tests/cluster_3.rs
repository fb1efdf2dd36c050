//! A batch of the generated queries, on three processes.

pipewright_differential::cases!("cluster_3");

#[test]
fn random_queries_on_a_cluster_give_the_rows_of_sqlite() {
    pipewright_tests::processes::on_processes(3, |_| pipewright_differential::check(cases::CASES));
}
