//! The macros of `pipewright`. Depend on that crate, which re-exports them.

#[macro_use]
mod tokens;

mod derive;
mod emit;
mod literals;
mod parse;
mod pipelines;
mod plan;
mod resolve;
mod rewrite;
mod stages;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;

use self::parse::syntax::Invocation;
use self::pipelines::Role;
use self::plan::Program;
use self::resolve::Purpose;

/// The stages of `query!`. What each gives can be printed.
fn compile(
    input: proc_macro2::TokenStream,
    rewrite: fn(Program) -> syn::Result<Program>,
) -> syn::Result<proc_macro2::TokenStream> {
    let invocation = parse::parse(input)?;
    if invocation.is_partitioned {
        let ordinary = rewrite(resolve::resolve(&invocation.query, Purpose::Attempt)?)?;
        return partitioned(&invocation, Some(&ordinary));
    }
    let written = resolve::resolve(&invocation.query, Purpose::Ordinary)?;
    let rewritten = rewrite(written)?;
    let graph = pipelines::build(&rewritten, Role::Ordinary);
    Ok(emit::emit(&invocation, &rewritten, &graph))
}

fn partitioned(invocation: &Invocation, ordinary: Option<&Program>) -> syn::Result<proc_macro2::TokenStream> {
    let (staged, stages) = stages::cut(rewrite::for_stages(resolve::resolve(&invocation.query, Purpose::Stages)?)?)?;
    Ok(emit::emit_partitioned(invocation, ordinary, &staged, &stages))
}

fn expand(input: proc_macro2::TokenStream) -> syn::Result<proc_macro2::TokenStream> {
    parse::check_size(input.clone())?;
    let explain = |error| parse::sql_habit(input.clone().into_iter().skip(1).collect()).unwrap_or(error);
    let respell = |error| compile(parse::with_grouping_sets(input.clone()).ok_or(error)?, rewrite::rewrite);
    let compiled = compile(input.clone(), rewrite::rewrite).or_else(respell);
    let expansion = compiled.map_err(explain).unwrap_or_else(syn::Error::into_compile_error);
    Ok(emit::editor::with_mirror(input, &expansion))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn __query(input: TokenStream) -> TokenStream {
    finish(expand(input.into()))
}

/// For tests, which compare the rows with and without the rewrites that only make a query faster.
#[doc(hidden)]
#[proc_macro]
pub fn __query_as_written(input: TokenStream) -> TokenStream {
    finish(compile(input.into(), rewrite::as_written))
}

/// For tests on a cluster, which never runs the ordinary plan of a `partitioned` query and so need not build it.
#[doc(hidden)]
#[proc_macro]
pub fn __query_in_stages(input: TokenStream) -> TokenStream {
    finish(parse::parse(input.into()).and_then(|invocation| partitioned(&invocation, None)))
}

#[doc(hidden)]
#[proc_macro]
pub fn __date(input: TokenStream) -> TokenStream {
    finish(literals::date(input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn __dec(input: TokenStream) -> TokenStream {
    finish(literals::decimal(input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn __scale_tables(_: TokenStream) -> TokenStream {
    literals::scale_tables().into()
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_derive(Record, attributes(record))]
pub fn derive_record(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::record::derive))
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_derive(Field, attributes(record))]
pub fn derive_field(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::field::derive))
}
