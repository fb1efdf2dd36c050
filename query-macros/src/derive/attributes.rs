//! `#[record(..)]`, on a type or on one of its fields or variants.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use syn::ext::IdentExt;
use syn::{Attribute, Ident, LitStr, Path, Result, parse_quote};

type Case = fn(&str) -> String;

const CASES: &[(&str, Case)] = &[
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("PascalCase", str::to_upper_camel_case),
    ("camelCase", str::to_lower_camel_case),
    ("snake_case", str::to_snake_case),
    ("SCREAMING_SNAKE_CASE", str::to_shouty_snake_case),
    ("kebab-case", str::to_kebab_case),
    ("SCREAMING-KEBAB-CASE", str::to_shouty_kebab_case),
];

pub struct Options {
    pub krate: Path,
    pub is_text: bool,
    pub is_serde: bool,
    /// The method of the runtime's `Type` for a field that holds its row's file or line.
    pub origin: Option<&'static str>,
    pub is_key: bool,
    pub is_indexed: bool,
    case: Case,
    name: Option<String>,
}

impl Options {
    pub fn of(attributes: &[Attribute], allowed: &[&str]) -> Result<Self> {
        let (is_text, is_serde, origin, is_key, is_indexed, name) = Default::default();
        let mut options = Self {
            krate: parse_quote!(::pipewright),
            is_text,
            is_serde,
            origin,
            is_key,
            is_indexed,
            case: str::to_owned,
            name,
        };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("record")) {
            attribute.parse_nested_meta(|option| {
                match allowed.iter().copied().find(|name| option.path.is_ident(name)) {
                    Some("crate") => options.krate = option.value()?.parse()?,
                    Some("text") => options.is_text = true,
                    Some("serde") => options.is_serde = true,
                    Some("file") => options.origin = Some("of_file"),
                    Some("line") => options.origin = Some("of_line"),
                    Some("key") => options.is_key = true,
                    Some("index") => options.is_indexed = true,
                    Some("rename") => options.name = Some(option.value()?.parse::<LitStr>()?.value()),
                    Some(_) => {
                        let written: LitStr = option.value()?.parse()?;
                        let Some(&(_, case)) = CASES.iter().find(|(name, _)| *name == written.value()) else {
                            refuse!(
                                written,
                                "expected one of {}",
                                crate::tokens::text::list(CASES, |(name, _)| format!("{name:?}"))
                            )
                        };
                        options.case = case;
                    }
                    None => return Err(option.error(format!("expected `{}`", allowed.join("` or `")))),
                }
                if options.is_text && options.is_serde {
                    return Err(option.error("a field is stored either as `text` or by `serde`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }

    /// The name that a field or variant has in files.
    pub fn label(&self, name: Option<&Ident>, its: &Self) -> String {
        let own = name.map(|name| name.unraw().to_string()).unwrap_or_default();
        its.name.clone().unwrap_or_else(|| (self.case)(&own))
    }
}

pub fn distinct(labels: Vec<String>, owner: &Ident) -> Result<Vec<String>> {
    match labels.iter().enumerate().find(|(position, label)| labels[..*position].contains(label)) {
        Some((_, label)) => refuse!(owner, "two names here are both {label:?} in files"),
        None => Ok(labels),
    }
}

/// The name of a struct that holds the columns of this one. It must hide no type of a field.
pub fn store_name(input: &syn::DeriveInput, suffix: &str) -> syn::Ident {
    let (mut name, text) = (quote::format_ident!("{}{suffix}", input.ident), quote::quote!(#input).to_string());
    while text.contains(&name.to_string()) {
        name = quote::format_ident!("{name}Own");
    }
    name
}
