//! Derives the TPC-H queries with their tables in other orders, so that each query is written once.

use std::path::Path;

use proc_macro2::{Group, TokenStream, TokenTree};

const QUERIES: &str = "../examples/src/tpch/queries.rs";
const SMALLEST_FIRST: [&str; 8] =
    ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"];
/// The number of tokens in `from alias in &db.table`.
const CLAUSE: usize = 7;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={QUERIES}");
    let text = std::fs::read_to_string(QUERIES)?;
    // `include!` takes no inner attributes.
    let items = &text[text.find("\nuse ").ok_or("the queries import nothing")?..];
    for (name, direction) in [("smallest_first.rs", 1), ("largest_first.rs", -1)] {
        let queries = reordered(items.parse()?, direction);
        std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join(name), queries.to_string())?;
    }
    Ok(())
}

/// Sorts each run of `from` clauses by the sizes of their tables.
fn reordered(tokens: TokenStream, direction: isize) -> TokenStream {
    let mut tokens = Vec::from_iter(tokens);
    for start in 0..tokens.len() {
        if let TokenTree::Group(group) = &tokens[start] {
            tokens[start] = Group::new(group.delimiter(), reordered(group.stream(), direction)).into();
        }
        let (clauses, _) = tokens[start..].as_chunks_mut();
        let run = clauses.iter().map_while(size_rank).count();
        clauses[..run].sort_by_key(|clause| size_rank(clause).map(|rank| rank as isize * direction));
    }
    tokens.into_iter().collect()
}

/// `None` if this is no `from` clause of a table.
fn size_rank([keyword, .., table]: &[TokenTree; CLAUSE]) -> Option<usize> {
    let is = |token: &TokenTree, word| matches!(token, TokenTree::Ident(name) if name == word);
    SMALLEST_FIRST.iter().position(|name| is(keyword, "from") && is(table, name))
}
