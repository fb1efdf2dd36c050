//! The macros of `pipewright`. Depend on that crate, which re-exports them.

mod literals;
mod record;

use proc_macro::TokenStream;

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn __query(input: TokenStream) -> TokenStream {
    input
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
