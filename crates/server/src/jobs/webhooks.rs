//! Sends what the registry says is due. Each webhook has a task of its own, so a slow receiver holds up no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::{StatusCode, header::RETRY_AFTER};
use skillyard_fetch::GuardedClient;
use skillyard_registry::{Delivery, Failure, Registry, Result};
use tokio::task::JoinSet;

use super::message;
use crate::{site::Site, upstreams::with_advice};

/// How soon a retry that has come due is noticed.
const POLL: Duration = Duration::from_secs(1);

pub(crate) async fn deliver_webhooks(site: Arc<Site>) {
    let (mut changes, mut tasks, mut sending) = (site.registry.changes(), JoinSet::new(), HashMap::new());
    loop {
        while let Some(ended) = tasks.try_join_next_with_id() {
            let task = ended.as_ref().map_or_else(|error| error.id(), |(task, _)| *task);
            sending.retain(|_, own| *own != task);
            if let Ok((_, Err(error))) = ended {
                tracing::warn!("cannot keep track of a webhook: {error}");
            }
        }
        let due = site.registry.due_webhooks().await;
        for id in due.inspect_err(|error| tracing::warn!("cannot read the webhooks: {error}")).unwrap_or_default() {
            match site.upstreams.http() {
                Ok(http) => {
                    let start = || tasks.spawn(drain(site.registry.clone(), http.clone(), id)).id();
                    sending.entry(id).or_insert_with(start);
                }
                Err(error) => tracing::warn!("cannot send webhooks: {error}"),
            }
        }
        let _ = tokio::time::timeout(POLL, changes.changed()).await;
    }
}

async fn drain(registry: Arc<Registry>, http: GuardedClient, id: i64) -> Result<()> {
    while let Some(delivery) = registry.next_delivery(id).await? {
        let failure = attempt(&http, &delivery).await.err();
        failure.iter().for_each(|failure| tracing::warn!("webhook {id} failed: {}", failure.cause));
        registry.finish_delivery(delivery, failure).await?;
    }
    Ok(())
}

async fn attempt(http: &GuardedClient, delivery: &Delivery) -> std::result::Result<(), Failure> {
    let failed = |cause| Failure { cause, wait_seconds: None, is_gone: false };
    let request = message::request(delivery).ok_or_else(|| failed("its URL or its secret cannot be used".into()))?;
    let answer = http.send_for_status(request).await.map_err(|error| failed(with_advice(&error)))?;
    if answer.status().is_success() {
        return Ok(());
    }
    Err(Failure {
        cause: format!("the receiver answered {}", answer.status()),
        wait_seconds: answer.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok()),
        is_gone: answer.status() == StatusCode::GONE,
    })
}
