#![allow(clippy::unwrap_used)]

mod changes;
mod door;
mod extension;
mod fast_path;
mod oauth;
mod rest;
mod support;
mod tools;
