//! The structs of anonymous rows.

use proc_macro2::{Ident, Span, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;

/// What the runtime's `anonymous_row!` takes, for a struct `Row` with these fields.
pub fn anonymous_declaration(names: &[Ident]) -> TokenStream {
    let labels = names.iter().map(|name| name.unraw().to_string());
    let types = (0..names.len()).map(|number| format_ident!("T{number}"));
    code!(Row { #(#names #labels: #types),* })
}

/// The module that has it, where it is declared once for a whole query.
pub fn struct_module(names: &[Ident]) -> Ident {
    let names = names.iter().map(|name| name.unraw().to_string());
    Ident::new(&names.fold("__row".to_owned(), |all, name| format!("{all}_{}{name}", name.len())), Span::mixed_site())
}
