//! `#[derive(Field)]`: how an enum or a newtype is stored in files.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields, Result, parse_quote};

use super::attributes::{Options, distinct};
use super::encode;

pub fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let options = Options::of(&input.attrs, &["crate", "rename_all", "text"])?;
    let (krate, name, text) = (&options.krate, &input.ident, quote!(::std::string::String));
    let (stored, is_checked, from_cell, to_cell) = match &input.data {
        _ if options.is_text => {
            let problem = format!("is no {name}: {{}}");
            let from_cell = quote!(__cell.text().parse().map_err(|__cause| ::std::format!(#problem, __cause)));
            (
                text,
                true,
                from_cell,
                quote!(#krate::__private::Cell::Text(::std::string::ToString::to_string(self).into())),
            )
        }
        Data::Enum(data)
            if data.variants.iter().all(|variant| variant.fields.is_empty()) && !data.variants.is_empty() =>
        {
            let labels = data.variants.iter().map(|variant| {
                Options::of(&variant.attrs, &["rename"]).map(|its| options.label(Some(&variant.ident), &its))
            });
            let (labels, variants) = (
                distinct(labels.collect::<Result<_>>()?, name)?,
                Vec::from_iter(data.variants.iter().map(|variant| &variant.ident)),
            );
            let numbers = 0..variants.len();
            let variant = quote!(#krate::__private::variant(__cell.text(), &[#(#labels),*]));
            let from_cell = quote!(#variant.map(|__variant| match __variant {
                #(#numbers => Self::#variants {},)*
                _ => ::core::unreachable!(),
            }));
            (
                text,
                true,
                from_cell,
                quote!(#krate::__private::Cell::Text(match self { #(Self::#variants {} => #labels),* }.into())),
            )
        }
        Data::Struct(data) if let (Fields::Unnamed(_), [inner]) = (&data.fields, &Vec::from_iter(&data.fields)[..]) => {
            let inner = &inner.ty;
            input.generics.make_where_clause().predicates.push(parse_quote!(#inner: #krate::Field));
            (
                quote!(#inner),
                false,
                quote!(#krate::Field::from_cell(__cell).map(Self)),
                quote!(#krate::Field::to_cell(&self.0)),
            )
        }
        _ => refuse!(
            name,
            "a `Field` is an enum without data or a newtype; for a type with `Display` and `FromStr`, add `#[record(text)]`"
        ),
    };
    let (encode, (declared, applied, bounds)) = (encode::of_field(&input, &options), input.generics.split_for_impl());
    Ok(quote! {
        #encode

        impl #declared #krate::Field for #name #applied #bounds {
            fn file_type() -> #krate::__private::Type {
                <#stored as #krate::Field>::file_type().custom::<Self>(#is_checked)
            }

            fn from_cell(__cell: #krate::__private::Cell<'_>) -> ::core::result::Result<Self, ::std::string::String> {
                #from_cell
            }

            fn to_cell(&self) -> #krate::__private::Cell<'_> {
                #to_cell
            }
        }
    })
}
