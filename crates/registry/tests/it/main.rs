#![allow(clippy::unwrap_used)]

#[macro_use]
mod support;

mod access;
mod connections;
mod drafts;
mod lean;
mod log;
mod push;
mod releases;
mod search;
mod sign_in;
mod storage;
