//! A sink of your own: a histogram, which each worker fills without locks.

use pipewright::{Batch, Context, Error, Flow, Sink, query};

struct Histogram {
    buckets: usize,
}

impl Sink<usize> for Histogram {
    type Local = Vec<u64>;
    type Global = Vec<u64>;
    type Output = String;

    fn local(&self) -> Vec<u64> {
        vec![0; self.buckets]
    }

    fn global(&self) -> Vec<u64> {
        vec![0; self.buckets]
    }

    fn sink(&self, counts: &mut Vec<u64>, rows: Batch<'_, usize>, _: &Context) -> Result<Flow, Error> {
        for bucket in rows {
            *counts.get_mut(bucket).ok_or_else(|| Error::custom(format!("there is no bucket {bucket}")))? += 1;
        }
        Ok(Flow::Continue)
    }

    fn combine(&self, totals: &mut Vec<u64>, counts: Vec<u64>, _: &Context) -> Result<(), Error> {
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    }

    fn finalize(self, totals: Vec<u64>, _: &Context) -> Result<String, Error> {
        let most = totals.iter().copied().max().unwrap_or(0).max(1);
        let bar = |(bucket, total): (usize, &u64)| format!("{bucket:2} {}\n", "#".repeat((total * 60 / most) as usize));
        Ok(totals.iter().enumerate().map(bar).collect())
    }
}

fn main() -> Result<(), Error> {
    let ones = query! { from n in 0..1_u32 << 20 select n.count_ones() as usize };
    print!("{}", ones.run_into(Histogram { buckets: 21 })?);
    Ok(())
}
