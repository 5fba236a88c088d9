//! `/metrics`. No label holds a name that a user has chosen.

use std::time::Duration;

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
};
use skillyard_registry::Registry;

use super::Bounds;
use crate::door::Door;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    pub(crate) cached_answers: Counter,
    requests: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let seconds: Family<_, _> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 4.0, 10)));
        Self { cached_answers: Counter::default(), requests: Family::default(), seconds }
    }

    pub(super) fn count(&self, door: Door, status: u16, took: Duration) {
        let door = ("entrance", door.as_str().to_owned());
        self.requests.get_or_create(&[door.clone(), ("status", status.to_string())]).inc();
        self.seconds.get_or_create(&[door]).observe(took.as_secs_f64());
    }

    pub(crate) fn text(&self, registry: &Registry, bounds: &Bounds, cache_bytes: u64) -> String {
        let mut all = prometheus_client::registry::Registry::with_prefix("skillyard");
        all.register("cached_answers", "MCP requests that were answered from the cache", self.cached_answers.clone());
        all.register("requests", "All other requests", self.requests.clone());
        all.register("request_seconds", "How long those took, until the answer began", self.seconds.clone());
        let (figures, [connections, streams]) = (registry.figures(), bounds.open());
        for (name, help, value) in [
            ("ready", "Whether this node serves", f64::from(!registry.is_cut_off())),
            ("last_event", "The last event of the log that this node has", figures.last_event as f64),
            ("database_silent_seconds", "Since this node last read the log", figures.since_confirmed.as_secs_f64()),
            ("live_skills", "Skills with a release", figures.live_skills as f64),
            ("users", "People, service accounts and groups", figures.users as f64),
            ("connections", "Open connections", connections as f64),
            ("streams", "Open event streams and subscriptions", streams as f64),
            ("cache_bytes", "Memory that holds repeated answers", cache_bytes as f64),
        ] {
            all.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        let _ = encode(&mut text, &all);
        text
    }
}
