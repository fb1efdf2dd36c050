//! Arithmetic on literals, such as `1999 + 2`, that cannot fail whatever type rustc gives it.

use syn::{BinOp, Lit};

use crate::resolve::bare;

/// The greatest value of each integer type, as far as a literal without a suffix is likely to reach.
const GREATEST: [u64; 6] = [0x7F, 0xFF, 0x7FFF, 0xFFFF, 0x7FFF_FFFF, 0xFFFF_FFFF];

pub fn cannot_fail(binary: &syn::ExprBinary) -> bool {
    let fits =
        |(literal, step): (u64, u64)| GREATEST.iter().find(|&&max| literal <= max).is_some_and(|&max| step <= max);
    is_float(&binary.left) && is_float(&binary.right) || fold(binary).is_some_and(|(_, greatest)| fits(greatest))
}

/// Whether it is a literal, or made only of those.
pub fn is_literal(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Binary(binary) => is_literal(&binary.left) && is_literal(&binary.right),
        syn::Expr::Unary(unary) => is_literal(&unary.expr),
        syn::Expr::Macro(call) => call.mac.path.is_ident("date") || call.mac.path.is_ident("dec"),
        other => matches!(other, syn::Expr::Lit(_)),
    }
}

fn is_float(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Binary(binary) => is_float(&binary.left) && is_float(&binary.right),
        other => matches!(other, syn::Expr::Lit(syn::ExprLit { lit: Lit::Float(_), .. })),
    }
}

/// The value, with the greatest literal and the greatest result on the way to it.
fn fold(binary: &syn::ExprBinary) -> Option<(u64, (u64, u64))> {
    let operand = |expr: &syn::Expr| match bare(expr) {
        syn::Expr::Binary(inner) => fold(inner),
        syn::Expr::Lit(syn::ExprLit { lit: Lit::Int(int), .. }) => int.base10_parse().ok().map(|int| (int, (int, int))),
        _ => None,
    };
    let ((a, left), (b, right)) = (operand(&binary.left)?, operand(&binary.right)?);
    let value = match binary.op {
        BinOp::Add(_) => a.checked_add(b),
        BinOp::Sub(_) => a.checked_sub(b),
        BinOp::Mul(_) => a.checked_mul(b),
        BinOp::Div(_) => a.checked_div(b),
        _ => None,
    }?;
    Some((value, (left.0.max(right.0), left.1.max(right.1).max(value))))
}
