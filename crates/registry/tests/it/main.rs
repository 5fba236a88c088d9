#![allow(clippy::unwrap_used)]

#[macro_use]
mod support;

mod access;
mod drafts;
mod log;
mod releases;
mod search;
mod storage;
