//! The latency of `find_skills`, one request at a time.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    client::{Call, Client, tool_text},
    report::{quantile, time},
    servers::COLLECTION,
};

const QUERIES: usize = 500;
const WORDS: usize = 6;
const BUDGET: Duration = Duration::from_secs(10);

/// Distinct, so that no answer is cached, and taken from descriptions, so that each has hits.
fn queries(entries: &[Value]) -> Vec<String> {
    let descriptions = entries.iter().filter_map(|entry| entry["frontmatter"]["description"].as_str());
    let descriptions: Vec<Vec<_>> = descriptions.map(|text| text.split_whitespace().collect()).collect();
    let parts =
        (0..4).flat_map(|part| descriptions.iter().filter_map(move |words| words.chunks_exact(WORDS).nth(part)));
    let mut seen = HashSet::new();
    parts.map(|words| words.join(" ")).filter(|query| seen.insert(query.clone())).take(QUERIES).collect()
}

pub(crate) fn find(client: &mut Client, query: &str) -> Result<Duration> {
    let answer = client.call(&Call::find(query))?;
    ensure!(!answer.is_cached, "the search for {query:?} was answered from the cache");
    let text = tool_text(&answer.result)?;
    ensure!(text.contains(&format!("{COLLECTION}/")), "the search for {query:?} found nothing: {text:.200}");
    Ok(answer.elapsed)
}

/// Searches for the skills in `entries`, and describes the latencies.
pub(crate) fn latencies(client: &mut Client, entries: &[Value]) -> Result<String> {
    let (start, queries) = (Instant::now(), queries(entries));
    queries.first().context("no description is long enough to make a query")?;
    let in_time = queries.iter().take_while(|_| start.elapsed() < BUDGET);
    let seconds: Vec<_> = in_time.map(|query| Ok(find(client, query)?.as_secs_f64())).collect::<Result<_>>()?;
    let [median, p99] = [0.5, 0.99].map(|share| time(Duration::from_secs_f64(quantile(&seconds, share))));
    Ok(format!("median {median}, 99th percentile {p99}, over {} distinct queries", seconds.len()))
}
