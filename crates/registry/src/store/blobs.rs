//! File contents, stored once each under their digest.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use skillyard_format::{Digest, FileEntry};
use sqlx::Row;

use super::{
    Connection, Store, WriteTx,
    rows::{Columns, for_rows},
};
use crate::{Error, Result, rights::MayAuthor};

/// The driver copies a statement's values more than once, so large files travel alone.
const LARGE_BYTES: usize = 256 << 10;

pub(crate) async fn insert(tx: &mut WriteTx, _: &MayAuthor, blobs: BTreeMap<Digest, Bytes>) -> Result<()> {
    let (large, small): (Vec<_>, Vec<_>) = blobs.into_iter().partition(|(_, bytes)| bytes.len() > LARGE_BYTES);
    for group in large.chunks(1).chain([&small[..]]) {
        let sql = "INSERT INTO blobs VALUES ROWS ON CONFLICT DO NOTHING";
        for_rows(tx.connection(), sql, 2, group, |sql, (digest, bytes)| sql.bind(digest.to_string()).bind(&bytes[..]))
            .await?;
    }
    Ok(())
}

pub(crate) async fn read(connection: &mut Connection, digest: Digest) -> Result<Bytes> {
    read_all(connection, &[digest]).await?.remove(&digest).ok_or_else(|| missing(digest))
}

pub(crate) async fn read_for_a_client(store: &Store, file: &FileEntry) -> Result<Bytes> {
    match store.at_hand.read(file).filter(|content| Digest::of(content) == file.digest) {
        Some(content) => Ok(content.into()),
        None => Box::pin(async { read(&mut *store.reader().await?, file.digest).await }).await,
    }
}

/// Every one of the files, checked against its digest, or an error.
pub(crate) async fn read_all(connection: &mut Connection, digests: &[Digest]) -> Result<HashMap<Digest, Bytes>> {
    let blobs = read_intact(connection, digests).await?;
    digests.iter().find(|digest| !blobs.contains_key(digest)).map_or(Ok(blobs), |&digest| Err(missing(digest)))
}

/// Those of the files that are there, and match their digest.
pub(crate) async fn read_intact(connection: &mut Connection, digests: &[Digest]) -> Result<HashMap<Digest, Bytes>> {
    let sql = "SELECT digest, content FROM blobs WHERE digest IN (VALUES ROWS)";
    let mut blobs = HashMap::new();
    for row in for_rows(connection, sql, 1, digests, |sql, digest| sql.bind(digest.to_string())).await? {
        let (digest, content) = (row.parsed("digest")?, row.try_get::<Vec<u8>, _>("content"));
        blobs.extend(
            content.ok().filter(|content| Digest::of(content) == digest).map(|content| (digest, content.into())),
        );
    }
    Ok(blobs)
}

fn missing(digest: Digest) -> Error {
    Error::Corrupt(format!("the file {digest} is missing or has been altered"))
}
