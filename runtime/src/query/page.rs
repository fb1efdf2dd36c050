//! [`Page`]: some consecutive rows of a result, with the number of all.

use super::cluster::Way;
use super::rows::Rows;
use super::run::QueryRun;
use super::{Plan, Query};
use crate::base::error::Error;
use crate::sink::paging::Paging;

/// What [`Query::page`] gives. With the `serde` feature it is `Serialize`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page<R> {
    /// The rows of the page, of which there are none past the end.
    pub rows: Rows<R>,
    /// The number of rows on all pages.
    pub total: usize,
}

impl<P: Plan> Query<P> {
    /// Runs the query, and gives up to `limit` rows after the first `offset`, with the number of all its rows.
    ///
    /// Rows after the page are only counted. An `order by` sorts all of them.
    ///
    /// ```
    /// let odd = pipewright::query! { from n in 0..100 where n % 2 == 1 order by n desc };
    /// let (second, late) = (odd.page(3, 3)?, odd.page(90, 3)?);
    /// assert_eq!((second.rows.into_vec(), second.total), (vec![93, 91, 89], 50));
    /// assert_eq!((late.rows.len(), late.total), (0, 50));
    /// # Ok::<(), pipewright::Error>(())
    /// ```
    pub fn page(&self, offset: usize, limit: usize) -> Result<Page<P::Row>, Error> {
        let paging = Paging::new(offset..offset.saturating_add(limit));
        let layout = self.attend(Way::Whole(usize::MAX), |link| {
            let execution = self.start(link, false);
            execution.finish(self.plan.execute(QueryRun { context: &execution.context(), destination: &paging }))
        })?;
        let (rows, total) = paging.into_rows();
        Ok(Page { rows: Rows { rows, layout }, total })
    }
}

#[cfg(feature = "serde")]
impl<R: serde::Serialize> serde::Serialize for Page<R> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut page = serializer.serialize_struct("Page", 2)?;
        page.serialize_field("rows", &self.rows)?;
        page.serialize_field("total", &self.total)?;
        page.end()
    }
}
