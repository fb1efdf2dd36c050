//! The macros of `pipewright`. Depend on that crate, which re-exports them.

#[macro_use]
mod code;

mod attributes;
mod emit;
mod field;
mod literals;
mod parse;
mod pipelines;
mod plan;
mod record;
mod resolve;
mod rewrite;
mod text;

use proc_macro::TokenStream;

/// The stages of `query!`. What each gives can be printed.
fn compile(input: proc_macro2::TokenStream) -> syn::Result<proc_macro2::TokenStream> {
    let invocation = parse::parse(input)?;
    let written = resolve::resolve(&invocation.query)?;
    let rewritten = rewrite::rewrite(written)?;
    let graph = pipelines::build(&rewritten);
    Ok(emit::emit(&invocation, &rewritten, &graph))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn __query(input: TokenStream) -> TokenStream {
    finish(compile(input.into()))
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
    finish(syn::parse(input).and_then(record::derive))
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_derive(Field, attributes(record))]
pub fn derive_field(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(field::derive))
}

#[cfg(test)]
mod tests {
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
        let written = crate::resolve::resolve(&parsed).unwrap();
        let mut stages = format!("# parsed\n{parsed}\n# resolved\n{written}\n");
        let rewritten = crate::rewrite::rewrite(written).unwrap();
        stages += &format!("# rewritten\n{rewritten}\n# pipelines\n{}", crate::pipelines::build(&rewritten));
        insta::assert_snapshot!(stages);
    }
}
