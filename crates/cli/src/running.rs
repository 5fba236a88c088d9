//! Runtimes, listeners and signals, for the commands that do async work.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use anyhow::{Context, Result};
use skillyard_registry::Registry;
use skillyard_server::{App, Options};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{Outcome, failure_if, logging::Logging};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    /// It has failed if it is stopped.
    Task,
    /// It runs until it is stopped, or its terminal is closed.
    Preview,
    /// It takes no notice of a hang-up, so that `nohup` works.
    Server,
}

/// A signal ends the work by dropping it, which ends the programs that it has started.
pub(crate) async fn until_stopped(kind: Work, work: impl Future<Output = Outcome>) -> Outcome {
    #[cfg(unix)]
    let stopped = async {
        use tokio::signal::unix::{SignalKind, signal};
        let last = if kind == Work::Server { SignalKind::terminate() } else { SignalKind::hangup() };
        let [mut a, mut b, mut c] = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(last)?];
        tokio::select! { _ = a.recv() => {}, _ = b.recv() => {}, _ = c.recv() => {} }
        std::io::Result::Ok(())
    };
    #[cfg(not(unix))]
    let stopped = tokio::signal::ctrl_c();
    tokio::select! {
        biased;
        stopped = stopped => stopped.map_err(Into::into).and(failure_if(kind == Work::Task)),
        outcome = work => outcome,
    }
}

/// It does not wait for what is left running, such as a read of standard input.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

/// Also starts the log, on standard error.
pub(crate) fn runtime(logging: &Logging) -> Result<Runtime> {
    logging.start();
    // On one core, stealing work between threads only costs time.
    let has_one_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let mut builder = if has_one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    // Checking the shared queue this often cuts the worst latencies when there are many connections.
    Ok(builder.global_queue_interval(2).enable_all().build()?)
}

/// The listener, and the URL at which this machine reaches it.
pub(crate) async fn listen(address: &str) -> Result<(TcpListener, Url)> {
    let listener = TcpListener::bind(address).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {address}. Choose another HOST:PORT with --listen"))?;
    let reachable = match listener.local_addr()? {
        SocketAddr::V4(any) if any.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, any.port()).into(),
        SocketAddr::V6(any) if any.ip().is_unspecified() => (Ipv6Addr::LOCALHOST, any.port()).into(),
        address => address,
    };
    Ok((listener, format!("http://{reachable}").parse()?))
}

/// A server with its background work.
pub(crate) struct Running {
    pub(crate) app: Arc<App>,
    registry: Arc<Registry>,
    stop: CancellationToken,
    tasks: JoinSet<()>,
}

impl Running {
    pub(crate) fn start(registry: Arc<Registry>, listener: TcpListener, options: Options) -> Self {
        let stop = options.stop.clone();
        let app = App::new(registry.clone(), options);
        let mut tasks = JoinSet::new();
        tasks.spawn(skillyard_server::serve(listener, app.clone()));
        tasks.spawn(app.clone().run_jobs());
        let (background, until) = (registry.clone(), stop.clone());
        tasks.spawn(async move { background.run(until).await });
        Self { app, registry, stop, tasks }
    }

    pub(crate) async fn stop(self) -> Result<()> {
        self.stop.cancel();
        self.tasks.join_all().await;
        Ok(self.registry.close().await?)
    }
}
