//! `#[derive(Record)]`: a struct of columns with the same field names as the row.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Fields, GenericParam, Path, Result, parse_quote};

pub fn derive(input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a `Record` is a struct with named fields"));
    };
    let mut krate: Path = parse_quote!(::pipewright);
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("record")) {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("expected `crate = name`"));
            }
            krate = option.value()?.parse()?;
            Ok(())
        })?;
    }
    let mut attributes = fields.named.iter().flat_map(|field| &field.attrs);
    if let Some(attribute) = attributes.find(|attribute| attribute.path().is_ident("record")) {
        return Err(Error::new_spanned(attribute, "`record` takes no options on a field"));
    }

    let private = quote!(#krate::__private);
    let parameters: Vec<&Ident> = input.generics.params.iter().map(parameter_name).collect();
    let mut generics = input.generics.clone();
    let mut columns = Vec::new();
    for field in &fields.named {
        let (visibility, name, ty) = (&field.vis, &field.ident, &field.ty);
        // A constant expression cannot name a generic parameter.
        let column = if mentions(ty.to_token_stream(), &parameters) {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: Clone + Send + Sync));
            quote!(#private::PlainColumn<#ty>)
        } else {
            quote_spanned! {ty.span()=>
                <#private::Field<#ty> as #private::Choose<{
                    #[allow(unused_imports)]
                    use #private::NotEncoded as _;
                    #private::Field::<#ty>::IS_ENCODED
                }>>::Column
            }
        };
        columns.push(quote!(#visibility #name: #column));
    }

    let (row, visibility, store) = (&input.ident, &input.vis, format_ident!("{}Columns", input.ident));
    let (declared, applied, bounds) = generics.split_for_impl();
    let names: Vec<_> = fields.named.iter().map(|field| &field.ident).collect();
    let spanned = |call: fn(&TokenStream, &Option<Ident>, proc_macro2::Span) -> TokenStream| {
        fields.named.iter().map(|field| call(&private, &field.ident, field.ty.span())).collect::<Vec<_>>()
    };
    let pushes =
        spanned(|private, name, span| quote_spanned!(span=> #private::Column::push(&mut __columns.#name, self.#name)));
    let values = spanned(|private, name, span| quote_spanned!(span=> #private::Column::value(&__columns.#name, __row)));
    Ok(quote! {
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
