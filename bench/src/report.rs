//! Markdown tables, and the figures in them.

use std::time::Duration;

pub(crate) struct Table(Vec<Vec<String>>);

impl Table {
    pub(crate) fn new(headings: &[&str]) -> Self {
        let headings: Vec<_> = headings.iter().map(ToString::to_string).collect();
        let rule = vec!["---".into(); headings.len()];
        Self(vec![headings, rule])
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.0.push(cells.into_iter().collect());
    }

    pub(crate) fn print(&self) {
        self.0.iter().for_each(|cells| println!("| {} |", cells.join(" | ")));
        println!();
    }
}

/// Interpolates between neighbours. `values` must not be empty.
pub(crate) fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

pub(crate) fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

pub(crate) fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 0.01.. => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.2} ms", seconds * 1e3),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ 1e7.. => format!("{:.0} MB", bytes / 1e6),
        bytes @ 1e6.. => format!("{:.2} MB", bytes / 1e6),
        bytes => format!("{:.1} KB", bytes / 1e3),
    }
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

pub(crate) const ROUNDS: usize = 15;

pub(crate) fn once<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<Duration> {
    let start = std::time::Instant::now();
    work().map(|_| start.elapsed())
}

/// The median time that the work takes.
pub(crate) fn typical<T>(mut work: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<Duration> {
    let seconds = (0..ROUNDS).map(|_| once(&mut work).map(|took| took.as_secs_f64()));
    Ok(Duration::from_secs_f64(median(&seconds.collect::<anyhow::Result<Vec<_>>>()?)))
}
