//! Long lists, a page at a time.

use crate::web::words;

/// Of every list.
pub(super) const PAGE: usize = 50;

/// A list that is in memory, narrowed by a word and cut to one page.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub(in crate::web) struct Listing {
    pub(super) q: String,
    pub(super) page: usize,
}

impl Listing {
    /// The page's items, and the links to the pages before and after.
    pub(in crate::web) fn cut<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        name: impl Fn(&T) -> &str,
    ) -> (Vec<T>, Pager) {
        let wanted = self.q.trim().to_lowercase();
        let mut fitting =
            items.into_iter().filter(|item| name(item).contains(&wanted)).skip(self.page.saturating_mul(PAGE));
        let shown = fitting.by_ref().take(PAGE).collect();
        let link = |page: usize| format!("?q={}&page={page}", words::encoded(&self.q));
        (
            shown,
            Pager {
                back: self.page.checked_sub(1).map(link),
                on: fitting.next().map(|_| link(self.page + 1)),
                is_keyed: false,
            },
        )
    }
}

#[derive(Default)]
pub(in crate::web) struct Pager {
    pub(in crate::web) back: Option<String>,
    pub(in crate::web) on: Option<String>,
    /// Whether `back` goes to the first page, as it must where a page starts after a key.
    pub(in crate::web) is_keyed: bool,
}

impl Pager {
    /// `query` is the page's own, without the key.
    pub(super) fn keyed(query: &str, is_first: bool, next: Option<String>) -> Self {
        Self {
            back: (!is_first).then(|| format!("?{query}")),
            on: next.map(|key| format!("?{query}&{key}")),
            is_keyed: true,
        }
    }
}
