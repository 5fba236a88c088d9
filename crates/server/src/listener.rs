use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::body::Body;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::net::TcpListener;

use crate::{App, site::Peer};

/// Also how long an idle connection is kept. It is above the 60 s after which common proxies let go of theirs.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const DRAIN: Duration = Duration::from_secs(10);

/// Serves until the app is stopped, then lets requests in progress finish.
pub async fn serve(listener: TcpListener, app: Arc<App>) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    while let Some(accepted) = app.stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                // Usually the limit on open files, which only time can mend.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let app = app.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            // Only sign-in needs it, and a cached read should not pay for the allocation.
            if !request.uri().path().starts_with("/mcp") {
                request.extensions_mut().insert(Peer(peer.ip()));
            }
            let app = app.clone();
            async move { Ok::<_, Infallible>(app.handle(request.map(Body::new)).await) }
        });
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
    drop(listener);
    let _ = tokio::time::timeout(DRAIN, connections.shutdown()).await;
}
