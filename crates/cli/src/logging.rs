//! A server's log, on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Default, clap::Args)]
pub(crate) struct Logging {
    /// Lines for people, or one JSON object to a line
    #[arg(long, env = "SKILLYARD_LOG_FORMAT", default_value = "text")]
    log_format: Format,
    /// error, warn, info or debug [default: info]
    #[arg(long, env = "SKILLYARD_LOG_LEVEL", value_name = "LEVEL")]
    log_level: Option<Level>,
}

impl Logging {
    pub(crate) fn is_json(&self) -> bool {
        matches!(self.log_format, Format::Json)
    }

    /// Whether what is printed goes to a journal or a collector, where others can read it.
    pub(crate) fn is_collected(&self) -> bool {
        let is_service = std::env::var_os("JOURNAL_STREAM").is_some() && std::env::var_os("INVOCATION_ID").is_some();
        (self.is_json() || is_service) && !std::io::stdout().is_terminal()
    }

    pub(crate) fn start(&self) {
        let ours = Targets::new()
            .with_target("skillyard", self.log_level.unwrap_or(Level::INFO))
            .with_target("tantivy", Level::ERROR);
        // A log that cannot be written, as on a full disk, must not end the server.
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        let lines = match self.log_format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
}
