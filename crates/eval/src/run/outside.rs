//! An outside agent: a command that gets the prompt on standard input, and the skill and the mock tools over MCP.

use std::{
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};
use skillyard_format::Digest;
use skillyard_host::Group;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio_util::task::AbortOnDropHandle;

use super::{agent::Effort, model::Fault, stage::Stage};

const PATIENCE: Duration = Duration::from_secs(600);
const ANSWER_BYTES: u64 = 1 << 20;
const OUR_SECRETS: [&str; 4] =
    ["SKILLYARD_TOKEN", "SKILLYARD_MODEL_KEY", "SKILLYARD_DATABASE_URL", "SKILLYARD_OIDC_CLIENT_SECRET"];

#[derive(Clone)]
struct Tools(Arc<Stage>);

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.instructions = self.0.instructions().map(Into::into);
        info.with_server_info(Implementation::new("skillyard", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.tools().into_iter().map(|it| Tool::new(it.name, it.description, it.input_schema));
        Ok(ListToolsResult::with_all_items(tools.collect()).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self.0.call(&request.name, &Value::Object(request.arguments.unwrap_or_default())).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
        })
    }
}

/// With the files that it names, so that editing the agent's script gives new baselines.
pub(super) fn identity(words: &[String]) -> Value {
    let file = |word: &String| Path::new(word).is_file().then(|| std::fs::read(word).ok().map(Digest::of));
    json!([words, Vec::from_iter(words.iter().map(file))])
}

/// Each of the person's replies starts the command again, with the conversation so far.
pub(super) async fn play(words: &[String], stage: &Arc<Stage>) -> Result<Effort, Fault> {
    let unable = |error: io::Error| Fault::OfTheRun(format!("cannot run {}: {error}", words[0]));
    let (listener, folder) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.map_err(unable)?, tempfile::tempdir().map_err(unable)?);
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| unable(io::Error::other(error.to_string())))?;
    let (path, tools) = (format!("/{}/mcp", Digest::from(secret).hex()), Tools(stage.clone()));
    let url = format!("http://{}{path}", listener.local_addr().map_err(unable)?);
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    let _serving = AbortOnDropHandle::new(tokio::spawn(
        axum::serve(listener, axum::Router::new().route_service(&path, service)).into_future(),
    ));

    let (start, mut prompt) = (Instant::now(), stage.opening().await);
    loop {
        let (status, out, err) = match tokio::time::timeout(PATIENCE, once(words, &url, folder.path(), &prompt)).await {
            Ok(ended) => ended.map_err(unable)?,
            Err(_) => return Err(Fault::OfThisAttempt("the agent did not end within ten minutes".into())),
        };
        if !status.success() {
            return Err(Fault::OfThisAttempt(format!(
                "the agent ended with {status}: {:.300}",
                err.lines().last().unwrap_or_default()
            )));
        }
        if stage.answer(out.trim()).is_none() {
            return Ok(Effort { time: start.elapsed(), ..Effort::default() });
        }
        prompt = format!(
            "You are the agent in this conversation. Go on from the person's last line.\n\n{}",
            stage.conversation(true)
        );
    }
}

async fn once(
    words: &[String],
    url: &str,
    folder: &Path,
    prompt: &str,
) -> io::Result<(std::process::ExitStatus, String, String)> {
    let config = json!({"mcpServers": {"skills": {"type": "http", "url": url}}}).to_string();
    // It starts in an empty folder, from which a relative path would lead nowhere.
    let filled = |word: &String| match std::path::absolute(word) {
        Ok(path) if path.is_file() => path.into_os_string(),
        _ => word.replace("{mcp_url}", url).replace("{mcp_config}", &config).into(),
    };
    let mut command = tokio::process::Command::new(filled(&words[0]));
    command.args(words[1..].iter().map(filled)).current_dir(folder).env("SKILLYARD_EVAL_MCP_URL", url);
    OUR_SECRETS.into_iter().fold(&mut command, |command, name| command.env_remove(name));
    let (mut child, group) = Group::spawn(&mut command)?;
    let (stdin, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    // An agent need not read its input.
    let write = async { stdin?.write_all(prompt.as_bytes()).await.ok() };
    // What it leaves running would keep its output open.
    let ended = async { (child.wait().await, drop(group)).0 };
    let (_, out, err, status) = tokio::join!(write, text_of(out), text_of(err), ended);
    Ok((status?, out?, err?))
}

async fn text_of(stream: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let (mut bytes, mut stream) = (Vec::new(), stream.ok_or(io::ErrorKind::BrokenPipe)?);
    (&mut stream).take(ANSWER_BYTES).read_to_end(&mut bytes).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
