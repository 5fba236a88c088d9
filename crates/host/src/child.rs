//! A server that is a program. It ends, with whatever it started, when this is dropped.

use std::{io, path::Path, process::Stdio, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStdin, ChildStdout, Command},
};

/// All that it gets unasked. The rest may hold other servers' tokens.
const PLAIN_VARIABLES: &str =
    "APPDATA HOME LANG LOCALAPPDATA LOGNAME PATH PATHEXT SHELL SYSTEMROOT TEMP TERM TMPDIR USER USERPROFILE";
const KEPT_BYTES: usize = 300;

pub(crate) struct Child {
    _group: Group,
    _process: tokio::process::Child,
    said: Arc<Mutex<Vec<u8>>>,
}

impl Child {
    pub(crate) fn start(
        words: &[String],
        folder: &Path,
        variables: &[String],
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let program = words.first().map_or("", String::as_str);
        let (mut command, passed) =
            (Command::new(program), PLAIN_VARIABLES.split(' ').chain(variables.iter().map(String::as_str)));
        command.args(words.iter().skip(1)).current_dir(folder).env_clear();
        command.envs(passed.filter_map(|name| Some((name, std::env::var_os(name)?))));
        let (mut process, group) =
            Group::spawn(&mut command).map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
        let pipes = process.stdout.take().zip(process.stdin.take()).zip(process.stderr.take());
        let (((output, input), mut errors), said) =
            (pipes.ok_or(io::ErrorKind::BrokenPipe)?, Arc::<Mutex<Vec<u8>>>::default());
        let kept = said.clone();
        tokio::spawn(async move {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = errors.read(&mut buffer).await {
                let mut kept = kept.lock();
                kept.extend(&buffer[..count]);
                let surplus = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..surplus);
            }
        });
        Ok((Self { _group: group, _process: process, said }, output, input))
    }

    /// The end of its standard error.
    pub(crate) fn last_words(&self) -> String {
        String::from_utf8_lossy(&self.said.lock()).trim().to_owned()
    }
}

/// A program and whatever it starts, which all end when this is dropped.
pub struct Group(Option<u32>);

impl Group {
    /// With pipes for its input and both outputs.
    pub fn spawn(command: &mut Command) -> io::Result<(tokio::process::Child, Self)> {
        #[cfg(unix)]
        command.process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let child = command.spawn()?;
        let group = Self(child.id());
        Ok((child, group))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(group) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}
