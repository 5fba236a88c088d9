//! The accept loop of the peer and the floor.

use std::{convert::Infallible, error::Error, net::Ipv4Addr};

use anyhow::Result;
use hyper::{
    Request, Response,
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;

/// Serves until the process is killed.
pub(super) fn serve<F, B>(handle: impl Fn(Request<Incoming>) -> F + Copy + Send + 'static) -> Result<()>
where
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    // On one core, work stealing could only cost them time.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        println!("{}", json!({"url": format!("http://{}", listener.local_addr()?)}));
        loop {
            let (stream, _) = listener.accept().await?;
            stream.set_nodelay(true)?;
            let service = service_fn(move |request| async move { Ok::<_, Infallible>(handle(request).await) });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    })
}
