//! The aggregates that SQLite lacks, as functions of a `group_concat`.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};

/// Hides the last bits of a float. On a logarithmic scale no simple fraction lies at the edge of a step.
pub fn coarse(value: f64) -> i64 {
    ((value + 3.0).ln() * 1000.0) as i64
}

fn numbers(call: &Context, argument: usize) -> rusqlite::Result<Vec<f64>> {
    let text: Option<String> = call.get(argument)?;
    Ok(text.iter().flat_map(|text| text.split(',')).map(|number| number.parse().expect("it is a number")).collect())
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let position = values.len().checked_sub(1)? as f64 * share;
    let (below, above) = (values[position.floor() as usize], values[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

fn covariance(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let count = xs.len() as f64;
    let [x_mean, y_mean] = [xs, ys].map(|values| values.iter().sum::<f64>() / count);
    (xs.len() > 1).then(|| xs.iter().zip(ys).map(|(x, y)| (x - x_mean) * (y - y_mean)).sum::<f64>() / (count - 1.0))
}

fn correlation(xs: &[f64], ys: &[f64]) -> Option<f64> {
    Some(covariance(xs, ys)? / (covariance(xs, xs)? * covariance(ys, ys)?).sqrt())
}

pub fn register(sqlite: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_DETERMINISTIC;
    let variance = |call: &Context| numbers(call, 0).map(|values| covariance(&values, &values));
    sqlite.create_scalar_function("quantile", 2, flags, |call| Ok(quantile(numbers(call, 0)?, call.get(1)?)))?;
    sqlite.create_scalar_function("coarse_variance", 1, flags, move |call| Ok(variance(call)?.map(coarse)))?;
    sqlite.create_scalar_function("coarse_stddev", 1, flags, move |call| {
        Ok(variance(call)?.map(f64::sqrt).map(coarse))
    })?;
    sqlite.create_scalar_function("coarse_corr", 2, flags, |call| {
        Ok(coarse(correlation(&numbers(call, 0)?, &numbers(call, 1)?).unwrap_or(f64::NAN)))
    })
}
