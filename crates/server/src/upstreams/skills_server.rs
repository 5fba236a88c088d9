//! A source that is an MCP server with the Skills extension. The `host` crate checks all that it says.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use skillyard_format::{
    Digest, SKILL_MD,
    import::{Prepared, prepare},
    source::{self, LazyFile, Source},
};
use skillyard_host::{Entry, Limits, Listing, MESSAGE_BYTES, Upstream};
use skillyard_registry::{Address, Error, Fetched, Listed};
use tokio::{task::spawn_blocking, time::timeout};

use super::{
    Upstreams, explained,
    sources::{Run, next_batch},
};

/// Each file is a request, so a batch of many small ones gets longer.
const FILES_PER_BATCH_TIME: u32 = 2000;
const SKILLS_AT_ONCE: usize = 8;
const BATCH_TIME: Duration = Duration::from_secs(300);

/// `Err` holds why the entry is declined.
type Offered = Result<Entry, String>;
type Read = Result<(String, Vec<(String, Bytes)>), String>;

impl Upstreams {
    fn skills_server(&self, address: &Address) -> Result<Upstream, String> {
        self.open(address, None, (Limits::default().request_time, MESSAGE_BYTES))
    }

    pub(super) async fn try_skills_server(&self, address: &Address) -> Result<(), String> {
        let info = self.skills_server(address)?.info().await.map_err(|error| explained(&error, address))?;
        info.capabilities.supports_skills().then_some(()).ok_or_else(|| skillyard_host::Error::NoExtension.to_string())
    }

    pub(super) async fn follow_skills_server(&self, run: &mut Run<'_>, address: &Address) -> Result<(), Error> {
        let server = self.skills_server(address).map_err(Error::Refused)?;
        let Listing { entries, declined, failure, .. } = Listing::of(&server, &Limits::default()).await;
        if let Some(failure) = failure {
            return Err(Error::Refused(format!("its skills cannot be listed: {}", explained(&failure, address))));
        }
        let declined = declined.into_iter().map(|(uri, why)| (uri, Err(why.to_string())));
        let all = entries.into_iter().map(|(uri, entry)| (uri, Ok(entry))).chain(declined);
        let (present, mut waiting) =
            run.update.choose(all.map(|(uri, offered)| (listed(&uri, &offered), offered)).collect());
        loop {
            let size = |(_, offered): &(Listed, Offered)| {
                offered.iter().flat_map(|it| it.files().values()).map(|it| it.size).sum()
            };
            let skills = next_batch(&mut waiting, size);
            let files: usize = skills.iter().flat_map(|(_, offered)| offered).map(|entry| entry.files().len()).sum();
            let reads = Vec::from_iter(skills.into_iter().map(|skill| read(&server, address, skill)));
            let batch = timeout(
                BATCH_TIME * (1 + files as u32 / FILES_PER_BATCH_TIME),
                stream::iter(reads).buffered(SKILLS_AT_ONCE).try_collect::<Vec<_>>(),
            )
            .await;
            let batch = batch.unwrap_or_else(|_| Err("its files came too slowly".into())).map_err(Error::Refused)?;
            run.files_read += batch.iter().flat_map(|(_, read)| read).map(|(_, files)| files.len()).sum::<usize>();
            let arrived =
                spawn_blocking(move || batch.into_iter().map(|(listed, read)| (listed, prepared(read))).collect())
                    .await?;
            run.take_in(Fetched { commit: None, present: present.clone(), arrived }).await?;
            if waiting.is_empty() {
                return Ok(());
            }
        }
    }
}

fn listed(uri: &str, offered: &Offered) -> Listed {
    let path = uri.trim_start_matches("skill://").trim_end_matches("/SKILL.md").replace('\0', "");
    let fingerprint = match offered {
        Ok(entry) => String::from_iter(entry.files().iter().map(|(path, file)| format!("{} {path}\n", file.digest))),
        Err(why) => format!("{uri} {why}"),
    };
    Listed { path: path.chars().take(500).collect(), fingerprint: Digest::of(fingerprint) }
}

/// A file that is not what the server listed ends the update, since nothing else that it says can be trusted.
async fn read(
    server: &Upstream,
    address: &Address,
    (listed, offered): (Listed, Offered),
) -> Result<(Listed, Read), String> {
    let entry = match offered {
        Ok(entry) => entry,
        Err(why) => return Ok((listed, Err(why))),
    };
    let mut files = Vec::new();
    for (path, file) in entry.files() {
        let failed = |error| format!("{}/{path}: {}", listed.path, explained(&error, address));
        let bytes = server.read(file).await.map_err(failed)?;
        if let Some(error) = (path == SKILL_MD).then(|| entry.verify_frontmatter(&bytes).err()).flatten() {
            return Ok((listed, Err(explained(&error, address))));
        }
        files.push((path.clone(), bytes));
    }
    Ok((listed, Ok((entry.name().into(), files))))
}

fn prepared(read: Read) -> Result<Prepared, String> {
    let (name, files) = read?;
    let mut folder = Source::new(name);
    for (path, bytes) in files {
        folder.add(&path, source::Entry::File(LazyFile::holding(bytes, false))).map_err(|error| error.to_string())?;
    }
    prepare(&folder.whole()).map_err(|problem| problem.to_string())
}
