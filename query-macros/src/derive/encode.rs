//! How a `Record` or a `Field` crosses an exchange. That applies only if all that is in it can.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Generics, Path, parse_quote};

use super::attributes::Options;
use super::files::StoredField;

pub fn of_record(input: &DeriveInput, krate: &Path, fields: &[StoredField<'_>], mut generics: Generics) -> TokenStream {
    // What borrows cannot be read back, and rustc cannot tell two bounds apart that differ only in a lifetime.
    if generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let (private, mut encodings) = (quote!(#krate::__private), Vec::new());
    for stored @ StoredField { field: syn::Field { ty, .. }, .. } in fields {
        // With `for`, a bound that does not hold is an error only where the encoding is used.
        let [any, codec] = [quote!('__any), quote!('_)].map(|lifetime| stored.codec_for(lifetime, &private));
        generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #any: #private::EncodeAs<#ty>));
        encodings.push(quote!(<#codec as #private::EncodeAs<#ty>>));
    }
    let names = Vec::from_iter(fields.iter().map(|stored| &stored.field.ident));
    let encode = quote!(#(#encodings::encode(&self.#names, __out);)*);
    implementation(input, &private, &generics, &encode, &quote!(Self { #(#names: #encodings::decode(__bytes)),* }))
}

/// For a type that is stored as text, an enum without data, or a newtype.
pub fn of_field(input: &DeriveInput, options: &Options) -> TokenStream {
    let (krate, mut generics) = (&options.krate, input.generics.clone());
    let private = quote!(#krate::__private);
    let (encode, decode) = match &input.data {
        Data::Enum(data) if !options.is_text => {
            let variants = Vec::from_iter(data.variants.iter().map(|variant| &variant.ident));
            let numbers = Vec::from_iter(0..variants.len() as u32);
            let number = quote!(<u32 as #private::Encode>);
            (
                quote!(#number::encode(&match self { #(Self::#variants {} => #numbers),* }, __out)),
                quote!(match #number::decode(__bytes) { #(#numbers => Self::#variants {},)* _ => #private::valid(#private::None) }),
            )
        }
        Data::Struct(data)
            if !options.is_text
                && let Some(syn::Field { ty, .. }) = data.fields.iter().next() =>
        {
            let (bound, own) = (quote!(#private::EncodeAs<#ty>), quote!(#private::AsItself));
            generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #own<'__any>: #bound));
            (quote!(<#own<'_> as #bound>::encode(&self.0, __out)), quote!(Self(<#own<'_> as #bound>::decode(__bytes))))
        }
        _ => {
            let text = quote!(<#private::AsText as #private::EncodeAs<Self>>);
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(for<'__any> #private::AsText: #private::EncodeAs<Self>));
            (quote!(#text::encode(self, __out)), quote!(#text::decode(__bytes)))
        }
    };
    implementation(input, &private, &generics, &encode, &decode)
}

fn implementation(
    input: &DeriveInput,
    private: &TokenStream,
    generics: &Generics,
    encode: &TokenStream,
    decode: &TokenStream,
) -> TokenStream {
    let (name, (declared, applied, bounds)) = (&input.ident, generics.split_for_impl());
    quote! {
        impl #declared #private::Encode for #name #applied #bounds {
            #[inline]
            fn encode(&self, __out: &mut ::std::vec::Vec<u8>) {
                #encode
            }

            #[inline]
            fn decode(__bytes: &mut &[u8]) -> Self {
                #decode
            }
        }
    }
}
