//! The mapping of a `Record` to files, which applies only if all its fields have one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{DeriveInput, GenericArgument, Generics, Path, PathArguments, Type, WherePredicate, parse_quote};

use super::attributes::Options;

pub struct StoredField<'a> {
    pub field: &'a syn::Field,
    pub label: String,
    /// Unless it is stored as its type says.
    pub codec: Option<TokenStream>,
    pub origin: Option<&'static str>,
}

impl StoredField<'_> {
    pub fn codec_for(&self, lifetime: TokenStream, private: &TokenStream) -> TokenStream {
        self.codec.clone().unwrap_or_else(|| quote!(#private::AsItself<#lifetime>))
    }
}

/// `T`, if the type is written as `wrapper<T>`.
fn inside<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    match ty {
        Type::Group(group) => inside(&group.elem, wrapper),
        Type::Path(path) => match &path.path.segments.last().filter(|last| last.ident == wrapper)?.arguments {
            PathArguments::AngleBracketed(list) if let GenericArgument::Type(inner) = list.args.first()? => Some(inner),
            _ => None,
        },
        _ => None,
    }
}

/// The runtime's type for what the attributes of a field say. They are of the value inside an `Option`.
pub fn codec(ty: &Type, options: &Options, is_generic: bool, private: &TokenStream) -> Option<TokenStream> {
    let of_inner = |wrapper| codec(inside(ty, wrapper)?, options, is_generic, private);
    Some(match (of_inner("Option"), of_inner("Vec")) {
        (Some(inner), _) => quote!(#private::AsOption<#inner>),
        (_, Some(item)) if options.is_text => quote!(#private::AsList<#item>),
        _ if options.is_text => quote!(#private::AsText),
        _ if !options.is_serde => return None,
        _ if is_generic => quote!(#private::AsJson<true>),
        _ => quote!(#private::AsJson<{
            #[allow(unused_imports)]
            use #private::NotEncoded as _;
            #private::Choice::<#ty>::IS_SERIALIZE
        }>),
    })
}

pub fn derive(input: &DeriveInput, krate: &Path, fields: &[StoredField<'_>], mut generics: Generics) -> TokenStream {
    let private = quote!(#krate::__private);
    let (mut mappings, mut file_types) = (Vec::new(), Vec::new());
    let codecs = Vec::from_iter(fields.iter().map(|stored| stored.codec_for(quote!('_), &private)));
    for (stored @ StoredField { field: syn::Field { ty, .. }, origin, .. }, codec) in fields.iter().zip(&codecs) {
        // With `for`, a bound that does not hold is an error only where the mapping is used.
        let (any, bound) = (stored.codec_for(quote!('__any), &private), quote!(#private::Codec<#ty>));
        let predicate: WherePredicate = parse_quote!(for<'__any> #any: #bound);
        generics.make_where_clause().predicates.push(predicate);
        let origin = origin.iter().map(|method| format_ident!("{method}"));
        file_types.push(quote!(<#codec as #bound>::file_type() #(.#origin())*));
        mappings.push(quote!(<#codec as #bound>));
    }
    let (row, (declared, applied, bounds)) = (&input.ident, generics.split_for_impl());
    let names = Vec::from_iter(fields.iter().filter_map(|stored| stored.field.ident.as_ref()));
    let texts = Vec::from_iter(names.iter().map(|name| name.unraw().to_string()));
    let (labels, numbers) = (fields.iter().map(|stored| &stored.label), Vec::from_iter(0..names.len()));
    let types = fields.iter().map(|stored| &stored.field.ty);
    quote! {
        impl #declared #krate::WriteRow for #row #applied #bounds {
            const GATHERED: ::core::option::Option<&'static [&'static str]> = {
                use ::core::option::Option::{None, Some};
                if <Self as #krate::Record>::IS_ENCODED { Some(&[#(#texts),*]) } else { None }
            };

            fn columns() -> ::std::vec::Vec<(&'static str, #private::Type)> {
                ::std::vec![#((#labels, #file_types)),*]
            }

            fn cells(&self, __each: &mut dyn ::core::ops::FnMut(#private::Cell<'_>)) {
                #(__each(#mappings::to_cell(&self.#names));)*
            }
        }

        impl #declared #krate::ReadRow for #row #applied #bounds {
            #[inline]
            fn from_columns(__columns: &[::core::option::Option<#private::BatchColumn>], __row: usize) -> Self {
                Self { #(#names: #private::field_of::<#codecs, #types>(__columns, #numbers, __row)),* }
            }

            fn addresses(__columns: &Self::Columns) -> ::std::vec::Vec<usize> {
                ::std::vec![#(::core::ptr::from_ref(&__columns.#names).addr()),*]
            }

            fn load_plain(__columns: &mut Self::Columns, __rows: &#private::BatchRows<'_>) {
                #(__rows.push_plain::<#codecs, _>(#numbers, &mut __columns.#names);)*
            }
        }

        #[diagnostic::do_not_recommend]
        impl #declared #krate::Field for #row #applied #bounds {
            #[inline]
            fn file_type() -> #private::Type {
                #private::Type::of_struct(<Self as #krate::Record>::FIELDS, <Self as #krate::WriteRow>::columns())
            }

            #[inline]
            fn from_cell(__cell: #private::Cell<'_>) -> ::core::result::Result<Self, ::std::string::String> {
                let mut __next = __cell.into_fields();
                ::core::result::Result::Ok(Self { #(#names: #mappings::from_cell(__next())?),* })
            }

            #[inline]
            fn from_column(__column: &#private::BatchColumn, __row: usize) -> Self {
                let (__columns, __row) = __column.fields(__row);
                #krate::ReadRow::from_columns(__columns, __row)
            }

            #[inline]
            fn to_cell(&self) -> #private::Cell<'_> {
                #private::Cell::of_struct(::std::vec![#(#mappings::to_cell(&self.#names)),*])
            }
        }
    }
}
