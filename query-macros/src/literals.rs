//! `date!` and `dec!`, and the table of decimal scales.

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

const MAX_SCALE: u32 = 18;

/// Splits off the `$crate` that the exported macro passes, and gives the rest as text.
fn split(input: TokenStream) -> (Option<TokenTree>, TokenStream, String) {
    let mut tokens = input.into_iter();
    let (krate, rest): (_, TokenStream) = (tokens.next(), tokens.collect());
    let text = rest.to_string().split_whitespace().collect();
    (krate, rest, text)
}

pub fn date(input: TokenStream) -> Result<TokenStream> {
    let (krate, tokens, text) = split(input);
    let refuse = |message: String| Error::new_spanned(&tokens, message);
    let parts: Vec<_> = text.split('-').map(|part| (part.len(), part.parse::<u16>())).collect();
    let [(4, Ok(year @ 1..)), (2, Ok(month)), (2, Ok(day))] = parts[..] else {
        return Err(refuse("expected a date of the form `1995-03-15`".to_owned()));
    };
    if !(1..=12).contains(&month) {
        return Err(refuse(format!("there is no month {month}")));
    }
    let days = datealgo::days_in_month(year.into(), month as u8);
    if !(1..=days.into()).contains(&day) {
        return Err(refuse(format!("{year:04}-{month:02} has the days 1 to {days}")));
    }
    let epoch_days = datealgo::date_to_rd((year.into(), month as u8, day as u8));
    Ok(quote!(#krate::__private::date_literal(#epoch_days)))
}

pub fn decimal(input: TokenStream) -> Result<TokenStream> {
    let (krate, tokens, text) = split(input);
    let refuse = |message: &str| Error::new_spanned(&tokens, message);
    let text = text.replace('_', "");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    if digits.is_empty() || !digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return Err(refuse("expected a decimal number, such as `0.05`"));
    }
    if fraction.len() > MAX_SCALE as usize {
        return Err(refuse("a decimal has at most 18 digits after the point"));
    }
    let units: i64 = format!("{whole}{fraction}").parse().map_err(|_| refuse("this does not fit a 64-bit decimal"))?;
    let scale = Literal::usize_unsuffixed(fraction.len());
    Ok(quote!(#krate::Decimal::<#scale>::from_units(#units)))
}

/// The scale of every sum and product of two decimals.
pub fn scale_tables() -> TokenStream {
    let mut tables = TokenStream::new();
    for a in 0..=MAX_SCALE {
        for b in 0..=MAX_SCALE {
            for (table, scale) in [(quote!(Larger), a.max(b)), (quote!(Added), a + b)] {
                if scale <= MAX_SCALE {
                    tables.extend(quote! {
                        #[diagnostic::do_not_recommend]
                        impl #table for Scales<#a, #b> {
                            type Narrow = Decimal<#scale>;
                            type Wide = Decimal128<#scale>;
                        }
                    });
                }
            }
        }
    }
    tables
}
