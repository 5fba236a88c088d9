//! Counts loads, calls through connectors and fruitless searches in memory, and saves them in batches.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;
use skillyard_format::ProfileName;

use crate::{Registry, Result, store};

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
/// How long it is kept who loaded, searched for or reported what.
pub(crate) const PERSONAL_DAYS: i64 = 30;
const QUERY_CHARS: usize = 200;
const UNSAVED_MISSES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Load {
    pub(crate) skill: i64,
    pub(crate) revision: u32,
    /// `None` on the endpoint for all of a user's profiles.
    pub(crate) profile: Option<ProfileName>,
    pub(crate) client: Arc<str>,
    /// Zero without a token.
    pub(crate) user: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ToolCall {
    pub(crate) user: i64,
    pub(crate) client: Arc<str>,
    pub(crate) profile: ProfileName,
    pub(crate) tool: String,
    pub(crate) failed: bool,
}

#[derive(Default)]
pub(crate) struct LoadCounts {
    calls: Mutex<HashMap<ToolCall, u64>>,
    unsaved: Mutex<HashMap<Load, u64>>,
    misses: Mutex<HashMap<String, u64>>,
    /// Held while counts move from memory to the database, so that a total never has them twice or not at all.
    /// It holds the day on which old names were last forgotten.
    saving: tokio::sync::Mutex<i64>,
}

impl LoadCounts {
    pub(crate) fn count(&self, load: Load) {
        *self.unsaved.lock().entry(load).or_default() += 1;
    }

    pub(crate) fn count_call(&self, call: ToolCall) {
        *self.calls.lock().entry(call).or_default() += 1;
    }

    pub(crate) fn count_miss(&self, query: &str) {
        let words = query.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let query: String = Vec::from_iter(words).join(" ").to_lowercase().chars().take(QUERY_CHARS).collect();
        let mut misses = self.misses.lock();
        if misses.len() < UNSAVED_MISSES {
            *misses.entry(query).or_default() += 1;
        }
    }
}

/// Sorted, because nodes that lock rows in the same order cannot deadlock.
fn waiting<K: Clone + Ord>(counts: &Mutex<HashMap<K, u64>>) -> Vec<(K, u64)> {
    let mut copy: Vec<_> = counts.lock().iter().map(|(key, &count)| (key.clone(), count)).collect();
    copy.sort_unstable();
    copy
}

fn subtract<K: Eq + Hash>(counts: &Mutex<HashMap<K, u64>>, saved: Vec<(K, u64)>) {
    let mut counts = counts.lock();
    for (key, saved) in saved {
        counts.entry(key).and_modify(|count| *count -= saved);
    }
    counts.retain(|_, count| *count > 0);
}

impl Registry {
    pub(crate) fn today(&self) -> i64 {
        (self.clock)().as_second() / SECONDS_PER_DAY
    }

    /// Counts leave memory only once they are committed, so a failed or cancelled flush loses none.
    pub(crate) async fn flush_loads(&self) -> Result<()> {
        let (mut forgot_on, today) = (self.loads.saving.lock().await, self.today());
        if *forgot_on != today {
            store::retention::forget(&self.store, today).await?;
            *forgot_on = today;
        }
        let (loads, misses) = (waiting(&self.loads.unsaved), waiting(&self.loads.misses));
        if !(loads.is_empty() && misses.is_empty()) {
            store::loads::add(&self.store, today, &loads, &misses).await?;
            subtract(&self.loads.unsaved, loads);
            subtract(&self.loads.misses, misses);
        }
        let calls = waiting(&self.loads.calls);
        if !calls.is_empty() {
            store::connectors::add_calls(&self.store, today, &calls).await?;
            subtract(&self.loads.calls, calls);
        }
        Ok(())
    }

    pub(crate) async fn total_loads(&self, skill: i64) -> Result<u64> {
        // A flush that takes longer is waiting behind another write, and has moved nothing yet.
        let _saving = tokio::time::timeout(crate::READ_PATIENCE, self.loads.saving.lock()).await;
        let saved = store::loads::total(&mut *self.store.reader().await?, skill).await?;
        Ok(saved
            + self
                .loads
                .unsaved
                .lock()
                .iter()
                .filter(|(load, _)| load.skill == skill)
                .map(|(_, count)| count)
                .sum::<u64>())
    }
}
