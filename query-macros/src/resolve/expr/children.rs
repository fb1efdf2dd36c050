//! The syntax that stays as it is, apart from the expressions in it and the variables that it binds.

use std::mem::replace;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Result};

use super::{Lowering, Position};

impl Lowering<'_> {
    fn visit<T: Clone + ToTokens>(
        &mut self,
        node: &T,
        visit: fn(&mut Children<'_, '_>, &mut T),
    ) -> Result<TokenStream> {
        let (mut children, mut node) = (Children { lowering: self, error: None }, node.clone());
        visit(&mut children, &mut node);
        children.error.map_or_else(|| Ok(node.to_token_stream()), Err)
    }

    pub(super) fn children(&mut self, expr: &syn::Expr) -> Result<TokenStream> {
        self.visit(expr, |children, expr| visit_mut::visit_expr_mut(children, expr))
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Result<TokenStream> {
        self.visit(block, |children, block| children.visit_block_mut(block))
    }

    pub(super) fn arm(&mut self, arm: &syn::Arm) -> Result<TokenStream> {
        self.visit(arm, |children, arm| children.visit_arm_mut(arm))
    }

    pub(super) fn bind(&mut self, pattern: &syn::Pat) {
        let _ = self.visit(pattern, |children, pattern| children.visit_pat_mut(pattern));
    }
}

struct Children<'a, 'r> {
    lowering: &'a mut Lowering<'r>,
    error: Option<Error>,
}

impl Children<'_, '_> {
    fn lower(&mut self, expr: &mut syn::Expr, position: Position) {
        let code = self.lowering.code(expr, position);
        self.replace(expr, code);
    }

    fn lower_whole(&mut self, expr: &mut syn::Expr, position: Position) {
        let code = self.lowering.whole(expr, |lowering| lowering.code(expr, position));
        self.replace(expr, code);
    }

    fn replace(&mut self, expr: &mut syn::Expr, code: Result<TokenStream>) {
        match code {
            Ok(code) => *expr = syn::Expr::Verbatim(code),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let locals = self.lowering.locals.len();
        visit(self);
        self.lowering.locals.truncate(locals);
    }
}

impl VisitMut for Children<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        self.lower(expr, Position::Value);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.lowering.locals.push(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_pat_guard_mut(&mut self, pattern: &mut syn::PatGuard) {
        self.visit_pat_mut(&mut pattern.pat);
        if super::logic::has_let(&pattern.guard) {
            return self.visit_expr_mut(&mut pattern.guard);
        }
        let guard = self.lowering.expression(&pattern.guard).map(|guard| guard.holds());
        self.replace(&mut pattern.guard, guard);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|children| visit_mut::visit_block_mut(children, block));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|children| visit_mut::visit_arm_mut(children, arm));
        arm.comma.get_or_insert_default();
    }

    fn visit_expr_while_mut(&mut self, repeat: &mut syn::ExprWhile) {
        self.scoped(|children| visit_mut::visit_expr_while_mut(children, repeat));
    }

    fn visit_expr_for_loop_mut(&mut self, repeat: &mut syn::ExprForLoop) {
        self.lower(&mut repeat.expr, Position::Iterator);
        self.scoped(|children| {
            children.visit_pat_mut(&mut repeat.pat);
            children.visit_block_mut(&mut repeat.body);
        });
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        let around = replace(&mut self.lowering.in_closure, true);
        self.scoped(|children| {
            closure.inputs.iter_mut().for_each(|input| children.visit_pat_mut(input));
            children.lower_whole(&mut closure.body, Position::Value);
        });
        self.lowering.in_closure = around;
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        // The variable may be changed, so its value is never a shared constant.
        if let Some(init) = &mut local.init {
            self.lower_whole(&mut init.expr, if is_mutable(&local.pat) { Position::Iterator } else { Position::Value });
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
        self.visit_pat_mut(&mut local.pat);
    }

    fn visit_expr_let_mut(&mut self, binding: &mut syn::ExprLet) {
        self.visit_expr_mut(&mut binding.expr);
        self.visit_pat_mut(&mut binding.pat);
    }

    fn visit_expr_assign_mut(&mut self, assignment: &mut syn::ExprAssign) {
        self.lower(&mut assignment.left, Position::Iterator);
        self.visit_expr_mut(&mut assignment.right);
    }

    fn visit_expr_struct_mut(&mut self, literal: &mut syn::ExprStruct) {
        let written = literal.clone();
        for field in &mut literal.fields {
            field.colon_token.get_or_insert_default();
            // Without the parentheses, `Struct { x }` would become a redundant `x: x`.
            let code = self.lowering.field_value(&written, &field.expr).map(|code| code!((#code)));
            self.replace(&mut field.expr, code);
        }
        literal.rest.iter_mut().for_each(|rest| self.visit_expr_mut(rest));
    }

    fn visit_expr_tuple_mut(&mut self, tuple: &mut syn::ExprTuple) {
        let written = tuple.clone();
        for field in &mut tuple.elems {
            let code = self.lowering.field_of(&written, field, |lowering| lowering.code(field, Position::Value));
            self.replace(field, code);
        }
    }

    fn visit_stmt_macro_mut(&mut self, statement: &mut syn::StmtMacro) {
        match self.lowering.macro_call(&statement.mac).and_then(|(code, _)| syn::parse2(code)) {
            Ok(call) => statement.mac = call,
            Err(error) => drop(self.error.get_or_insert(error)),
        }
    }

    fn visit_expr_repeat_mut(&mut self, array: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut array.expr);
    }

    // What follows is evaluated at build time, and cannot name a column.
    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}

fn is_mutable(pattern: &syn::Pat) -> bool {
    match pattern {
        syn::Pat::Ident(name) => name.mutability.is_some(),
        syn::Pat::Type(typed) => is_mutable(&typed.pat),
        _ => false,
    }
}
