//! `#[derive(Record)]`: a struct of columns with the same field names as the row.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, GenericParam, Result, parse_quote};

use super::attributes::{Options, distinct, store_name};
use super::encode;
use super::files::{self, StoredField};
use super::keyed::{self, KeyedField};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a `Record` is a struct with named fields"));
    };
    let options = Options::of(&input.attrs, &["crate", "rename_all"])?;
    let of_fields = fields
        .named
        .iter()
        .map(|field| Options::of(&field.attrs, &["rename", "key", "index", "text", "serde", "file", "line"]));
    let of_fields: Vec<_> = of_fields.collect::<Result<_>>()?;
    let labels = fields.named.iter().zip(&of_fields).map(|(field, its)| options.label(field.ident.as_ref(), its));
    let (labels, krate) = (distinct(labels.collect(), &input.ident)?, &options.krate);

    let private = quote!(#krate::__private);
    let parameters: Vec<&Ident> = input.generics.params.iter().map(parameter_name).collect();
    let mut generics = input.generics.clone();
    let (mut columns, mut types) = (Vec::new(), Vec::new());
    let mut stored = Vec::new();
    for ((field, options), label) in fields.named.iter().zip(&of_fields).zip(labels) {
        let (visibility, name, ty) = (&field.vis, &field.ident, &field.ty);
        // A constant expression cannot name a generic parameter.
        let is_generic = mentions(ty.to_token_stream(), &parameters);
        if is_generic {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: Clone + Send + Sync));
        }
        let codec = files::codec(ty, options, is_generic, &private);
        let column = if let Some(codec) = &codec {
            quote!(#private::PlainColumn<#ty, #codec>)
        } else if is_generic {
            quote!(#private::PlainColumn<#ty>)
        } else {
            quote_spanned! {ty.span()=>
                <#private::Choice<#ty> as #private::Choose<{
                    #[allow(unused_imports)]
                    use #private::NotEncoded as _;
                    #private::Choice::<#ty>::IS_ENCODED
                }>>::Column
            }
        };
        columns.push(quote!(#visibility #name: #column));
        types.push(column);
        stored.push(StoredField { field, label, codec, origin: options.origin });
    }

    let (row, visibility, store) = (&input.ident, &input.vis, store_name(&input, "Columns"));
    let (declared, applied, bounds) = generics.split_for_impl();
    let names: Vec<_> = fields.named.iter().map(|field| &field.ident).collect();
    let texts = Vec::from_iter(names.iter().flat_map(|name| name.iter()).map(|name| name.unraw().to_string()));
    let numbers = Vec::from_iter(0..names.len());
    let spanned = |call: fn(&TokenStream, &Option<Ident>, proc_macro2::Span) -> TokenStream| {
        fields.named.iter().map(|field| call(&private, &field.ident, field.ty.span())).collect::<Vec<_>>()
    };
    let pushes =
        spanned(|private, name, span| quote_spanned!(span=> #private::Column::push(&mut __columns.#name, self.#name)));
    let values = spanned(|private, name, span| quote_spanned!(span=> #private::Column::value(&__columns.#name, __row)));
    let external = files::derive(&input, krate, &stored, generics.clone());
    let encode = encode::of_record(&input, krate, &stored, generics.clone());
    let keyed = fields.named.iter().zip(&of_fields).zip(&types);
    let keyed = Vec::from_iter(keyed.map(|((field, options), column)| KeyedField { field, options, column }));
    let keyed = keyed::derive(&input, krate, &generics, &keyed)?;
    Ok(quote! {
        #keyed

        #encode

        #private::if_external! { #external }

        const _: () = {
            #[doc(hidden)]
            #visibility struct #store #declared #bounds { #(#columns),* }

            impl #declared ::core::clone::Clone for #store #applied #bounds {
                fn clone(&self) -> Self {
                    Self { #(#names: ::core::clone::Clone::clone(&self.#names)),* }
                }
            }

            impl #declared #krate::Record for #row #applied #bounds {
                type Columns = #store #applied;

                fn no_columns() -> Self::Columns {
                    #store { #(#names: ::core::default::Default::default()),* }
                }

                fn push_to(self, __columns: &mut Self::Columns) {
                    #(#pushes;)*
                }

                fn rebuild(__columns: &Self::Columns, __row: usize) -> Self {
                    Self { #(#names: #values),* }
                }

                const IS_ENCODED: bool = true #(&& <#types as #private::Column>::IS_ENCODED)*;

                fn from_stored(__column: &mut dyn ::core::ops::FnMut(&str) -> #private::Stored) -> Self::Columns {
                    #store { #(#names: #private::Column::from_stored(__column(#texts))),* }
                }

                const FIELDS: &'static [&'static str] = &[#(#texts),*];

                #[inline]
                fn stage(self, __columns: &mut Self::Columns, __fillings: &mut [#private::Filling]) {
                    #(#private::Column::stage(&mut __columns.#names, self.#names, &mut __fillings[#numbers]);)*
                }

                fn swap_encoded(
                    __columns: &mut Self::Columns,
                    __stored: &mut [::core::option::Option<#private::Stored>],
                ) {
                    #(#private::Column::swap_encoded(&mut __columns.#names, &mut __stored[#numbers]);)*
                }

                fn exports(
                    __columns: &Self::Columns,
                    __slot: usize,
                ) -> ::std::vec::Vec<::core::option::Option<#private::Export<'_>>> {
                    ::std::vec![#(#private::Column::export(&__columns.#names, __slot)),*]
                }

                fn append_plain(__columns: &mut Self::Columns, __other: Self::Columns) {
                    #(#private::Column::append_plain(&mut __columns.#names, __other.#names);)*
                }
            }
        };
    })
}

fn parameter_name(parameter: &GenericParam) -> &Ident {
    match parameter {
        GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
        GenericParam::Type(parameter) => &parameter.ident,
        GenericParam::Const(parameter) => &parameter.ident,
    }
}

fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => names.contains(&&ident),
        TokenTree::Group(group) => mentions(group.stream(), names),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}
