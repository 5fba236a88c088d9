#![allow(clippy::unwrap_used)]

mod search;
mod support;
mod tools;
mod view;
