//! A plan as text, one operator per line, above its inputs.

use std::fmt;

use super::{Bound, Condition, Expr, Grouping, Join, JoinGraph, JoinKind, Op, Plan, Program, SortKey, WindowFunction};
use crate::tokens::text::list;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for with in &self.withs {
            writeln!(f, "with {}", with.name)?;
            with.plan.write(1, f)?;
            with.recursion.iter().try_for_each(|recursion| recursion.step.write(1, f))?;
        }
        self.output.iter().try_for_each(|output| writeln!(f, "output {}", output.row.text))?;
        self.root.write(1, f)
    }
}

impl Plan {
    fn write(&self, depth: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}", "  ".repeat(depth), self.op)?;
        self.inputs.iter().try_for_each(|input| input.write(depth + 1, f))
    }
}

fn texts(exprs: &[Expr]) -> String {
    list(exprs, |expr| expr.text.clone())
}

pub fn order_text(keys: &[SortKey]) -> String {
    list(keys, |key| {
        let (direction, nulls) =
            (if key.descending { " desc" } else { "" }, if key.none_first { " nulls first" } else { "" });
        format!("{}{direction}{nulls}", key.value.text)
    })
}

pub fn bounds_text(bounds: &[Bound]) -> String {
    list(bounds, |bound| match bound {
        Bound::Offset(rows) => format!("offset {}", rows.text),
        Bound::Limit(rows) => format!("limit {}", rows.text),
        Bound::Head => "with the rows before".to_owned(),
    })
}

pub fn conditions_text(conditions: &[Condition]) -> String {
    list(conditions, |condition| match condition {
        Condition::Test(test) | Condition::Early(_, test) => test.text.clone(),
        Condition::Late(_, test) => format!("{} (if it failed earlier)", test.text),
        Condition::Member { name, value, .. } => format!("{} in keys of {name}", value.text),
    })
}

impl Join {
    pub fn kind_text(&self) -> &'static str {
        match (self.kind, self.unmatched.is_some(), self.asof) {
            (JoinKind::Inner, false, false) if !self.ranges.is_empty() => "range join",
            (JoinKind::Inner, false, false) if self.keys.is_empty() && self.hints.is_empty() => "cross join",
            (JoinKind::Inner, false, false) => "join",
            (JoinKind::Inner, true, _) => "right join",
            (JoinKind::Inner, _, true) => "as-of join",
            (JoinKind::Left(_), true, _) => "full join",
            (JoinKind::Left(_), _, true) => "left as-of join",
            (JoinKind::Left(_) | JoinKind::OrEmpty, ..) => "left join",
            (JoinKind::Semi, ..) => "semi join",
            (JoinKind::Anti, ..) => "anti join",
            (JoinKind::Mark(_), ..) => "mark join",
            (JoinKind::Single(_), ..) => "single join",
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("one row"),
            Self::Scan { text, .. } => write!(f, "scan {text}"),
            Self::Filter(conditions) => write!(f, "filter {}", conditions_text(conditions)),
            Self::Join(join) => {
                write!(f, "{} {}", join.kind_text(), join.name)?;
                if !join.keys.is_empty() {
                    write!(f, " on {}", list(&join.keys, |key| format!("{} = {}", key.probe.text, key.build.text)))?;
                }
                if join.conditions.is_empty() { Ok(()) } else { write!(f, " where {}", texts(&join.conditions)) }
            }
            Self::JoinGraph(graph) => graph.fmt(f),
            Self::Apply { name, .. } => write!(f, "apply {name}"),
            Self::Gate => f.write_str("only if there are rows"),
            Self::Repeat { count, .. } => write!(f, "repeat for {}", count.text),
            Self::Unnest { items, .. } => write!(f, "unnest {}", items.text),
            Self::Memoize { text, .. } => write!(f, "memoize {text}"),
            Self::Union(union) => write!(f, "store {}", texts(&union.columns[0])),
            Self::Collect { keys, .. } => write!(f, "collect {}", list(keys, |(key, _)| key.text.clone())),
            Self::Group(grouping) => grouping.fmt(f),
            Self::Sort { keys, bounds } if bounds.is_empty() => write!(f, "sort by {}", order_text(keys)),
            Self::Sort { keys, bounds } => write!(f, "top by {}, {}", order_text(keys), bounds_text(bounds)),
            Self::Limit(bounds) => f.write_str(&bounds_text(bounds)),
            Self::LimitPer { classes, order, bounds } => {
                write!(f, "{} per {}", bounds_text(bounds), texts(&classes.keys))?;
                if order.is_empty() { Ok(()) } else { write!(f, " by {}", order_text(order)) }
            }
            Self::Window(window) => write!(f, "window {}", list(&window.functions, WindowFunction::to_string)),
            Self::Number(classes) => write!(f, "number rows by {}", texts(&classes.keys)),
            Self::Rescan { firsts, .. } => {
                f.write_str(if *firsts { "scan distinct outer rows" } else { "scan outer rows" })
            }
        }
    }
}

impl fmt::Display for JoinGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.outer.as_ref().map(|outer| outer.markers) {
            None if self.is_connected() => "join",
            None => "cross join",
            Some([None, _]) => "left join",
            Some([_, None]) => "right join",
            Some(_) => "full join",
        };
        write!(f, "{kind} {}", self.names.join(", "))?;
        if !self.variables.is_empty() {
            let equal =
                |members: &[(usize, Expr)]| Vec::from_iter(members.iter().map(|(_, key)| &*key.text)).join(" = ");
            write!(f, " on {}", list(&self.variables, |variable| equal(&variable.members)))?;
        }
        if self.conditions.is_empty() { Ok(()) } else { write!(f, " where {}", conditions_text(&self.conditions)) }
    }
}

impl fmt::Display for WindowFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ranking(_, text) => f.write_str(text),
            Self::Aggregate(aggregate, _) => f.write_str(&aggregate.text),
        }
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let read = self.aggregates.iter().filter(|aggregate| !aggregate.is_unread);
        match (texts(&self.keys), list(read, |aggregate| aggregate.text.clone())) {
            (keys, aggregates) if keys.is_empty() => write!(f, "aggregate {aggregates}"),
            (keys, aggregates) if aggregates.is_empty() => write!(f, "group by {keys}"),
            (keys, aggregates) => write!(f, "group by {keys}: {aggregates}"),
        }
    }
}
