//! Syncs whenever the profile's event stream says that something has changed.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
    thread::sleep,
    time::Duration,
};

use anyhow::{Result, bail};
use skillyard_api::ClientError;

use super::{
    describe,
    pass::{self, Line, Status},
    source::Source,
};
use crate::{Outcome, output::Output};

const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LINE_BYTES: u64 = 4096;

struct Watch<'a> {
    out: &'a Output,
    source: Source,
    folder: &'a Path,
    /// What the last pass could not do, so that it is said once. `None` until a pass has been made.
    troubles: Option<Vec<Line>>,
    failure: Option<String>,
    pause: Duration,
}

/// Ends only if the first try is refused. Later failures are waited out, and remove nothing.
pub(super) fn run(out: &Output, source: Source, folder: &Path) -> Outcome {
    let mut watch = Watch { out, source, folder, troubles: None, failure: None, pause: Duration::ZERO };
    loop {
        if let Err(error) = watch.follow() {
            if watch.troubles.is_none() && !matches!(error.downcast_ref(), Some(ClientError::Unreachable { .. })) {
                return Err(error);
            }
            let failure = Some(format!("{error:#}"));
            if watch.failure != failure {
                out.error(&error);
                out.hint("The folder stays as it is. Trying again.");
            }
            watch.failure = failure;
        }
        watch.pause = (watch.pause * 2).clamp(Duration::from_millis(250), LONGEST_PAUSE);
        sleep(watch.pause);
    }
}

impl Watch<'_> {
    /// The stream is opened first, so that no release falls between the two.
    fn follow(&mut self) -> Result<()> {
        let mut events = BufReader::new(self.source.client.changes(&self.source.profile)?);
        loop {
            self.sync()?;
            loop {
                let mut line = String::new();
                // It ends once a minute. The pass that follows finds what nothing announces, such as a new key.
                if events.by_ref().take(LINE_BYTES).read_line(&mut line).unwrap_or(0) == 0 {
                    return Ok(());
                }
                if line.contains("resources/list_changed") {
                    break;
                }
            }
        }
    }

    fn sync(&mut self) -> Result<()> {
        let report = pass::sync(&self.source, self.folder)?;
        let news = Vec::from_iter(report.skills.iter().filter(|line| line.status != Status::Unchanged));
        let is_known = self.troubles.as_ref().is_some_and(|said| news.iter().all(|line| said.contains(line)));
        let has_failed = news.iter().any(|line| line.status == Status::Failed);
        let has_recovered = !has_failed && self.failure.take().is_some();
        if !is_known || has_recovered {
            self.out.result(&report, |report| describe(self.out, report, false));
        }
        self.troubles = Some(news.into_iter().filter(|line| line.error.is_some()).cloned().collect());
        // From now on the lock holds it, and follows it to the next key.
        self.source.trust = None;
        if has_failed {
            bail!("some skills could not be written");
        }
        self.pause = Duration::ZERO;
        Ok(())
    }
}
