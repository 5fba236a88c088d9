//! `list_changed`, through `subscriptions/listen` and on the older versions' event stream.

use std::{convert::Infallible, time::Duration};

use axum::{
    http::{HeaderMap, HeaderValue, header::ACCEPT},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, StreamExt, stream};
use rmcp::{
    Peer, RoleServer,
    model::{
        PromptListChangedNotification, ProtocolVersion, ResourceListChangedNotification, ServerJsonRpcMessage,
        ServerNotification, ToolListChangedNotification,
    },
    service::SubscriptionContext,
};
use skillyard_offer::{Library, Listings};
use skillyard_registry::Reader;
use tokio_util::sync::CancellationToken;

use super::{SESSION_HEADER, VERSION_HEADER, handler::VERSIONS};

/// A notification for each of the caller's own lists that changes. It ends when the caller is no longer let in.
fn notifications(reader: &Reader) -> impl Stream<Item = ServerNotification> + use<> {
    let mut changes = reader.registry().changes();
    // Something may have changed since the request was let in.
    changes.mark_changed();
    let start = (reader.reopen().ok(), listings(reader), changes);
    let batches = stream::unfold(start, |(reader, before, mut changes)| async move {
        let reader = reader?;
        let wait = reader.holds_for().unwrap_or(Duration::MAX);
        tokio::time::timeout(wait, changes.changed()).await.unwrap_or(Ok(())).ok()?;
        let reader = reader.reopen().ok()?;
        let now = listings(&reader);
        Some((stream::iter(differences(before, now)), (Some(reader), now, changes)))
    });
    batches.flatten()
}

/// With whether the tool for outcomes is listed.
fn listings(reader: &Reader) -> (Listings, bool) {
    let own = reader.view().listings();
    (Listings { tools: own.tools ^ reader.toolset().fingerprint(), ..own }, reader.takes_outcomes())
}

fn differences(
    (before, took): (Listings, bool),
    (now, takes): (Listings, bool),
) -> impl Iterator<Item = ServerNotification> {
    [
        (before.tools != now.tools || took != takes).then(|| ToolListChangedNotification::default().into()),
        (before.prompts != now.prompts).then(|| PromptListChangedNotification::default().into()),
        (before.resources != now.resources).then(|| ResourceListChangedNotification::default().into()),
    ]
    .into_iter()
    .flatten()
}

pub(super) async fn listen(reader: &Reader, context: &SubscriptionContext) {
    let send = |notification| async {
        // The sink refuses what the client did not ask for, and a client that has gone cancels the context.
        let _ = context.sink().send(notification).await;
    };
    notifications(reader).take_until(context.cancelled()).for_each(send).await;
}

/// For an older client on a connection of its own, which subscribes to nothing.
pub(super) fn forward(reader: &Reader, peer: Peer<RoleServer>) -> impl Future<Output = ()> + use<> {
    let mut notifications = Box::pin(notifications(reader));
    async move {
        while let Some(notification) = notifications.next().await
            && peer.send_notification(notification).await.is_ok()
        {}
    }
}

/// Gives the answer to `initialize` a session id, without which the Python client opens no event stream.
///
/// Nothing is kept under the id and it is never checked, so any node can still answer any request.
pub(super) fn invite_to_event_stream(request: &[u8], response: &mut Response) {
    #[derive(serde::Deserialize)]
    struct Message<'a> {
        method: &'a str,
    }
    if response.status().is_success() && matches!(serde_json::from_slice(request), Ok(Message { method: "initialize" }))
    {
        response.headers_mut().insert(SESSION_HEADER, HeaderValue::from(fastrand::u64(..)));
    }
}

/// Whether this GET is an older client opening its event stream, which rmcp serves only within a session.
pub(super) fn is_event_stream_request(headers: &HeaderMap) -> bool {
    let accepts = |accept: &str| accept.to_ascii_lowercase().contains("text/event-stream");
    let mut older = VERSIONS.iter().filter(|&version| *version != ProtocolVersion::V_2026_07_28);
    headers.get_all(ACCEPT).iter().any(|accept| accept.to_str().is_ok_and(accepts))
        && headers.get(VERSION_HEADER).is_none_or(|given| older.any(|version| given == version.as_str()))
}

pub(super) fn event_stream(reader: Reader, stop: CancellationToken) -> Response {
    let messages = notifications(&reader).filter_map(|notification| async {
        Event::default().json_data(ServerJsonRpcMessage::notification(notification)).ok()
    });
    // Some proxies hold the headers back until there is a body.
    let events = stream::iter([Event::default().comment("open")]).chain(messages).take_until(stop.cancelled_owned());
    let sse = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    ([("x-accel-buffering", "no")], sse).into_response()
}
