//! The part of `#[derive(Record)]` for a struct with a key: its columns in blocks, and the hashes of its indexes.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Path, Result, parse_quote};

use super::attributes::{Options, store_name};

pub struct KeyedField<'a> {
    pub field: &'a syn::Field,
    pub options: &'a Options,
    /// Its type in a `Table`.
    pub column: &'a TokenStream,
}

pub fn derive(
    input: &DeriveInput,
    krate: &Path,
    generics: &Generics,
    fields: &[KeyedField<'_>],
) -> Result<TokenStream> {
    let hashed = Vec::from_iter(fields.iter().filter(|field| field.options.is_key || field.options.is_indexed));
    let key = Vec::from_iter(fields.iter().filter(|field| field.options.is_key).map(|field| field.field));
    match (hashed.first(), key.len()) {
        (None, _) => return Ok(TokenStream::new()),
        (Some(indexed), 0) => {
            refuse!(&indexed.field.ident, "only a struct with a key has indexes: write `#[record(key)]` before a field")
        }
        _ => {}
    }
    let (private, mut generics) = (quote!(#krate::__private), generics.clone());
    if generics.type_params().next().is_some() {
        for ty in hashed.iter().map(|field| &field.field.ty) {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: ::core::hash::Hash + ::core::cmp::Eq));
        }
    }
    let numbers = |is_among: &dyn Fn(&Options) -> bool| {
        Vec::from_iter((0..hashed.len()).filter(|&number| is_among(hashed[number].options)))
    };
    // The key is an index already, unless it has other fields.
    let (of_key, indexed) =
        (numbers(&|its| its.is_key), numbers(&|its| its.is_indexed && !(its.is_key && key.len() == 1)));
    let hash = |field: &syn::Field, value: TokenStream| quote_spanned!(field.ty.span()=> __hasher.field(#private::probe(#value).peel().present()));

    let (row, visibility, store) = (&input.ident, &input.vis, store_name(input, "Blocks"));
    let (declared, applied, bounds) = generics.split_for_impl();
    let names = Vec::from_iter(fields.iter().map(|field| &field.field.ident));
    let (visibilities, columns) =
        (fields.iter().map(|field| &field.field.vis), fields.iter().map(|field| field.column));
    let (hashed_names, all) = (Vec::from_iter(hashed.iter().map(|field| &field.field.ident)), 0..hashed.len());
    let hashes = hashed.iter().zip(&hashed_names).map(|(field, name)| hash(field.field, quote!(&self.#name)));
    let (key_names, key_types) =
        (Vec::from_iter(key.iter().map(|field| &field.ident)), key.iter().map(|field| &field.ty));
    let part = |index| if key.len() == 1 { quote!(__key) } else { quote!(&__key.#index) };
    let parts = Vec::from_iter((0..key.len()).map(syn::Index::from).map(part));
    let key_hashes = key.iter().zip(&parts).map(|(field, part)| hash(field, part.clone()));
    Ok(quote! {
        const _: () = {
            #[doc(hidden)]
            #visibility struct #store #declared #bounds {
                #(#visibilities #names: <#columns as #private::Column>::Blocks),*
            }

            impl #declared ::core::clone::Clone for #store #applied #bounds {
                fn clone(&self) -> Self {
                    Self { #(#names: ::core::clone::Clone::clone(&self.#names)),* }
                }
            }

            impl #declared #krate::Keyed for #row #applied #bounds {
                #[allow(unused_parens)]
                type Key = (#(#key_types),*);
                type Blocks = #store #applied;
                const KEY: &'static [usize] = &[#(#of_key),*];
                const INDEXED: &'static [usize] = &[#(#indexed),*];

                fn field_at(__columns: &Self::Blocks, __address: usize) -> ::core::option::Option<usize> {
                    let __all = [#(::core::ptr::from_ref(&__columns.#hashed_names).addr()),*];
                    __all.iter().position(|&__own| __own == __address)
                }

                #[inline]
                fn hash_field(&self, __field: usize, __hasher: &#private::FieldHasher) -> u64 {
                    match __field { #(#all => #hashes,)* _ => 0 }
                }

                #[inline]
                fn hash_key(__key: &Self::Key, __hasher: &#private::FieldHasher) -> u64 {
                    [#(#key_hashes),*].into_iter().fold(0, #private::combined)
                }

                #[inline]
                fn has_key(__columns: &Self::Blocks, __row: usize, __key: &Self::Key) -> bool {
                    #(#private::BlockColumn::holds(&__columns.#key_names, __row, #parts))&&*
                }

                #[inline]
                fn has_key_of(&self, __columns: &Self::Blocks, __row: usize) -> bool {
                    #(#private::BlockColumn::holds(&__columns.#key_names, __row, &self.#key_names))&&*
                }

                fn no_blocks() -> Self::Blocks {
                    #store { #(#names: ::core::default::Default::default()),* }
                }

                fn from_blocks(__columns: &Self::Blocks, __row: usize) -> Self {
                    Self { #(#names: #private::BlockColumn::value(&__columns.#names, __row)),* }
                }

                fn push_to_blocks(self, __columns: &mut Self::Blocks) {
                    #(#private::BlockColumn::push(&mut __columns.#names, self.#names);)*
                }

                fn set_in_blocks(self, __columns: &mut Self::Blocks, __row: usize) {
                    #(#private::BlockColumn::set(&mut __columns.#names, __row, self.#names);)*
                }

                fn pop_from_blocks(__columns: &mut Self::Blocks) {
                    #(#private::BlockColumn::pop(&mut __columns.#names);)*
                }
            }
        };
    })
}
