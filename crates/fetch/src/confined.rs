//! Runs git for an address that someone else chose: with none of the server's credentials, only to the address that was
//! checked, and within bounds of time and disk.

use std::{
    fs, io,
    net::SocketAddr,
    path::Path,
    process::{Command, Output},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use skillyard_format::limits::UPLOAD_BYTES;
use url::Url;

use crate::objects::bytes_in;
use crate::{FetchError, GitError, guard::Exceptions};

const TIME: Duration = Duration::from_secs(120);
/// The first that can be told which address a name has.
const OLDEST_GIT: (u32, u32) = (2, 37);

pub(crate) struct Confinement {
    /// As it was checked, so that git cannot read another host out of it.
    pub(crate) url: Url,
    addresses: Vec<SocketAddr>,
    authorization: Option<String>,
    deadline: Instant,
}

impl Confinement {
    /// `credential` is `USER:PASSWORD`, or a token.
    pub(crate) fn new(url: &str, allowed_private: &[String], credential: Option<&str>) -> Result<Self, GitError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "file"));
        let (mut url, exceptions, mut addresses) =
            (url.ok_or(FetchError::NotHttp)?, Exceptions(allowed_private.into()), Vec::new());
        if url.scheme() == "file" {
            let real = exceptions.check_path(&url.to_file_path().map_err(|()| FetchError::NotHttp)?)?;
            url = Url::from_file_path(real).map_err(|()| FetchError::NotHttp)?;
        } else {
            addresses = url.socket_addrs(|| None).map_err(|error| FetchError::Failed(error.to_string()))?;
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            addresses.iter().try_for_each(|address| exceptions.check(host, address.ip()))?;
        }
        // GitHub and GitLab take a token as the password of any user.
        let login = credential.map(|it| if it.contains(':') { it.into() } else { format!("x-access-token:{it}") });
        let authorization = login.map(|login| format!("Authorization: Basic {}", BASE64_STANDARD.encode(login)));
        let version = String::from_utf8_lossy(&Command::new("git").arg("version").output()?.stdout).into_owned();
        let mut numbers = version.split([' ', '.']).filter_map(|part| part.parse().ok());
        if numbers.next().zip(numbers.next()) < Some(OLDEST_GIT) {
            return Err(io::Error::other("the server needs git 2.37 or newer").into());
        }
        Ok(Self { url, addresses, authorization, deadline: Instant::now() + TIME })
    }

    pub(crate) fn git(&self, store: &Path) -> Command {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "GIT_SSL_CAINFO"));
        git.env("HOME", store).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "http.followRedirects=false"]);
        git.env("GIT_ALLOW_PROTOCOL", if self.url.scheme() == "file" { "file" } else { "https:http" });
        if let Some(header) = &self.authorization {
            // Not among the arguments, which anyone on the machine can see.
            git.envs([
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "http.extraHeader"),
                ("GIT_CONFIG_VALUE_0", header),
            ]);
        }
        if let Some((name, port)) = self.url.domain().zip(self.url.port_or_known_default()) {
            let without_port = |address: &SocketAddr| match address {
                SocketAddr::V4(v4) => v4.ip().to_string(),
                SocketAddr::V6(v6) => format!("[{}]", v6.ip()),
            };
            let addresses: Vec<_> = self.addresses.iter().map(without_port).collect();
            git.arg("-c").arg(format!("http.curloptResolve={name}:{port}:{}", addresses.join(",")));
        }
        git
    }

    /// What git says goes to a file in the store, where it counts towards the bound.
    pub(crate) fn run(&self, git: &mut Command, store: &Path) -> Result<Output, GitError> {
        let (said, printed) = (store.join("said"), store.join("printed"));
        // The operator has listed the folder, whoever owns it.
        fs::write(store.join(".gitconfig"), "[safe]\ndirectory = *\n")?;
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(git, 0);
        let kept = if store.join("refs/fetched").exists() { bytes_in(store) } else { 0 };
        let mut child = git.stdout(fs::File::create(&printed)?).stderr(fs::File::create(&said)?).spawn()?;
        let passed = loop {
            if let Some(status) = child.try_wait()? {
                let start_of = |path| {
                    let mut bytes = Vec::new();
                    io::Read::read_to_end(&mut io::Read::take(fs::File::open(path)?, 2000), &mut bytes).map(|_| bytes)
                };
                return Ok(Output { status, stdout: start_of(printed)?, stderr: start_of(said)? });
            }
            if Instant::now() > self.deadline {
                break GitError::TooSlow(TIME.as_secs());
            }
            if bytes_in(store) > kept + UPLOAD_BYTES {
                break GitError::TooLarge;
            }
            std::thread::sleep(Duration::from_millis(2));
        };
        // Its helpers would go on downloading without it.
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&child),
            rustix::process::Signal::KILL,
        );
        let _ = child.kill().and_then(|()| child.wait());
        Err(passed)
    }
}
