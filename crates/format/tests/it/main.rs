#![allow(clippy::unwrap_used)]

mod frontmatter;
mod lint;
mod merge;
mod names;
mod paths;
mod properties;
mod repair;
mod sources;
mod support;
