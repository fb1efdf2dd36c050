//! The macro as a function of tokens. Its expansions are built and run in the workspace's `tests/`.

use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

use crate::pipelines::Role;
use crate::resolve::Purpose;
use crate::tokens::marks::{is_punct, is_word, regrouped};

#[test]
fn each_stage_prints() {
    let input = quote::quote! {
        pipewright
        from o in &orders
        join c in &customers on o.customer == c.id
        where o.placed >= since && c.email.ends_with(".org") && 100 / o.total > 1
        group by c.name
        select c.name, revenue: sum(o.total)
        order by revenue desc
        limit 10
    };
    let parsed = crate::parse::parse(input).unwrap().query;
    let written = crate::resolve::resolve(&parsed, Purpose::Ordinary).unwrap();
    let mut stages = format!("# parsed\n{parsed}\n# resolved\n{written}\n");
    let rewritten = crate::rewrite::rewrite(written).unwrap();
    stages +=
        &format!("# rewritten\n{rewritten}\n# pipelines\n{}", crate::pipelines::build(&rewritten, Role::Ordinary));
    insta::assert_snapshot!(stages);
}

fn queries_in(tokens: TokenStream, queries: &mut Vec<Vec<TokenTree>>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        if index >= 2 && is_word(tokens.get(index - 2), "query") && is_punct(tokens.get(index - 1), '!') {
            queries.push(group.stream().into_iter().collect());
        }
        queries_in(group.stream(), queries);
    }
}

fn queries_under(path: &Path, queries: &mut Vec<Vec<TokenTree>>) {
    if path.is_dir() {
        let mut paths: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().for_each(|path| queries_under(path, queries));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        queries_in(std::fs::read_to_string(path).unwrap().parse().unwrap(), queries);
    }
}

fn queries(folder: &str) -> Vec<Vec<TokenTree>> {
    let mut queries = Vec::new();
    queries_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder), &mut queries);
    assert!(queries.len() > 20);
    queries
}

/// Each query must give Rust or an error.
fn check_all(queries: impl Iterator<Item = Vec<TokenTree>>) {
    let is_faulty = |query: &Vec<TokenTree>| {
        let is_rust = || crate::expand(quote!(pipewright #(#query)*)).and_then(syn::parse2::<syn::Expr>).is_ok();
        !std::panic::catch_unwind(std::panic::AssertUnwindSafe(is_rust)).unwrap_or(false)
    };
    let faulty: Vec<_> = queries.filter(is_faulty).map(|query| quote!(#(#query)*).to_string()).collect();
    assert!(faulty.is_empty(), "{faulty:#?}");
}

#[test]
fn no_prefix_of_a_query_panics() {
    check_all(queries("examples").iter().flat_map(|query| (0..=query.len()).map(|end| query[..end].to_vec())));
}

fn edit(tokens: &mut Vec<TokenTree>, others: &[Vec<TokenTree>], random: &mut fastrand::Rng) {
    if tokens.is_empty() {
        return;
    }
    let (at, other) = (random.usize(..tokens.len()), random.choice(others).unwrap());
    match (&tokens[at], random.u8(..5)) {
        (TokenTree::Group(group), 0..4) => {
            let mut inner = group.stream().into_iter().collect();
            edit(&mut inner, others, random);
            tokens[at] = regrouped(group, inner.into_iter().collect());
        }
        (_, 0) => drop(tokens.remove(at)),
        (_, 1) => tokens[at] = random.choice(other).unwrap().clone(),
        // A name that the query has elsewhere mostly gets past the parser, and so reaches the planner.
        (_, 2 | 3) => {
            let names: Vec<_> = tokens.iter().filter(|token| matches!(token, TokenTree::Ident(_))).cloned().collect();
            tokens[at] = random.choice(names).unwrap_or_else(|| other[0].clone());
        }
        _ => drop(tokens.splice(at..at, other[random.usize(..other.len())..].iter().cloned())),
    }
}

#[test]
fn no_edit_of_a_query_panics() {
    let (queries, mut random) = (queries("tests/tests/queries"), fastrand::Rng::with_seed(7));
    let edits = std::env::var("FUZZ_QUERIES").map_or(5000, |count| count.parse().unwrap());
    check_all((0..edits).map(|_| {
        let mut query = random.choice(&queries).unwrap().clone();
        (0..random.u8(1..3)).for_each(|_| edit(&mut query, &queries, &mut random));
        query
    }));
}

#[test]
fn a_query_past_a_limit_is_refused() {
    let joins = |count| (0..count).map(|n| format!(" join t{n} in ts on t{n}.id == a.id")).collect::<String>();
    for (rest, limit) in [
        (format!("select {}1{}", "(".repeat(33), ")".repeat(33)), "32 deep"),
        (format!("select a{}", " + 1".repeat(500)), "1000 tokens"),
        (format!("select [{}]", "1, ".repeat(10_000)), "20000 tokens"),
        (" distinct".repeat(256), "256 clauses"),
        (joins(64), "64 tables"),
    ] {
        let input = format!("pipewright from a in all {rest}").parse().unwrap();
        let error = crate::expand(input).unwrap_or_else(syn::Error::into_compile_error).to_string();
        assert!(error.contains(limit), "{limit}: {error}");
    }
}
