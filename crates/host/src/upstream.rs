//! One server, through rmcp. Every answer is bounded in time and size, and nothing here is cached.

use std::{collections::HashMap, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use reqwest::{
    header::{HeaderName, HeaderValue},
    redirect::Policy,
};
use rmcp::{
    ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError,
    model::*,
    service::{ClientInitializeError, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport,
        async_rw::AsyncRwTransport,
        auth::AuthClient,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use serde_json::Value;
use skillyard_format::{Label, limits::SKILL_BYTES};
use tokio::{sync::Mutex, time::timeout};

use crate::{Address, Credential, Entry, Error, Home, Listed, Result, child::Child, oauth};

/// Room for the largest file, with every other byte escaped.
pub const MESSAGE_BYTES: usize = 2 * SKILL_BYTES as usize + (1 << 20);

struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    _child: Option<Child>,
}

/// How a host that has rules of its own reaches a server over HTTP.
pub struct Channel {
    pub http: reqwest::Client,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub message_bytes: usize,
}

/// It connects when it is first used, and again after a failure.
pub struct Upstream {
    label: Label,
    address: Address,
    /// Where an OAuth login would be.
    home: Option<Home>,
    channel: Option<Channel>,
    patience: Duration,
    connection: Mutex<Option<Arc<Connection>>>,
}

/// One entry as it came: its URI if it has one, and the entry unless it is declined.
pub(crate) type Received = (Option<String>, Result<Entry>);

pub(crate) struct Page {
    pub(crate) entries: Vec<Received>,
    pub(crate) next: Option<String>,
    pub(crate) ttl: Duration,
    /// Roughly what it takes to hold.
    pub(crate) bytes: usize,
}

impl Upstream {
    pub fn new(label: Label, address: Address, home: Option<Home>, patience: Duration) -> Self {
        Self { label, address, home, channel: None, patience, connection: Mutex::default() }
    }

    pub fn through(channel: Channel, url: url::Url, patience: Duration) -> Self {
        let (label, address) =
            ("upstream".parse().expect("the label is valid"), Address::Http { url, credential: None });
        Self { channel: Some(channel), ..Self::new(label, address, None, patience) }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What the server says of itself. Its name is never used to identify it.
    pub async fn info(&self) -> Result<Arc<ServerPeerInfo>> {
        let connection = timeout(self.patience, self.connection()).await.map_err(|_| Error::Timeout)??;
        connection.service.peer_info().ok_or(Error::NoExtension)
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        let mut slot = self.connection.lock().await;
        if let Some(open) = slot.as_ref().filter(|open| !open.service.is_transport_closed()) {
            return Ok(open.clone());
        }
        let connection = Box::pin(self.connect()).await?;
        // Its default would answer from a stale copy when the server fails.
        connection.service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(slot.insert(Arc::new(connection)).clone())
    }

    async fn connect(&self) -> Result<Connection> {
        let variable = |name: &str| std::env::var_os(name).and_then(|value| value.into_string().ok());
        let (url, credential) = match &self.address {
            Address::Http { url, credential } => (url, credential),
            Address::Command { words, folder, variables } => {
                let (child, output, input) = Child::start(words, folder, variables).map_err(Error::failed)?;
                return match self
                    .start(AsyncRwTransport::new_client(output, input).with_max_line_length(MESSAGE_BYTES))
                    .await
                {
                    Ok(connection) => Ok(Connection { _child: Some(child), ..connection }),
                    Err(error) => {
                        // Its last words may still be in the pipe.
                        tokio::time::sleep(Duration::from_millis(50)).await;
                        Err(Some(child.last_words())
                            .filter(|said| !said.is_empty())
                            .map_or(error, |said| Error::failed(format!("it said: {said}"))))
                    }
                };
            }
        };
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        let bytes = self.channel.as_ref().map_or(MESSAGE_BYTES, |channel| channel.message_bytes);
        (config.max_json_response_size, config.max_sse_event_size) = (bytes, bytes);
        if let Some(Channel { http, headers, .. }) = &self.channel {
            config.custom_headers.clone_from(headers);
            return self.start(StreamableHttpClientTransport::with_client(http.clone(), config)).await;
        }
        // A redirect could take the token, and the label's good name, to another server.
        let mut http = reqwest::Client::builder().redirect(Policy::none());
        if url.scheme() == "http" {
            // Reading the system's certificates takes longer than the rest of a first load.
            http = http.tls_certs_only([]);
        }
        let http =
            if skillyard_api::is_loopback(url) { http.no_proxy() } else { http }.build().map_err(Error::failed)?;
        config.auth_header = match (credential, &self.home) {
            (Some(Credential::Token(token)), _) => Some(token.clone()),
            (Some(Credential::Variable(name)), _) => Some(variable(name).ok_or_else(|| Error::NoToken(name.clone()))?),
            (None, Some(home)) => match oauth::saved(home, &self.label, url).await? {
                Some(login) => {
                    return self
                        .start(StreamableHttpClientTransport::with_client(AuthClient::new(http, login), config))
                        .await;
                }
                None => None,
            },
            (None, None) => None,
        };
        self.start(StreamableHttpClientTransport::with_client(http, config)).await
    }

    async fn start<E: std::error::Error + Send + Sync + 'static, A>(
        &self,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Connection> {
        // No sampling, roots or elicitation: a skill server has no business with the model or the person.
        let mut capabilities = ClientCapabilities::default();
        capabilities.extensions = Some([(SKILLS_EXTENSION_ID.to_owned(), JsonObject::new())].into_iter().collect());
        let client =
            ClientConfig::new(capabilities, Implementation::new("skillyard-gateway", env!("CARGO_PKG_VERSION")));
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let connected = client.serve_with_lifecycle(transport, lifecycle).await;
        connected.map(|service| Connection { service, _child: None }).map_err(|error| match error {
            _ if error.is_authorization_required() => Error::SignIn(self.label.clone()),
            ClientInitializeError::TransportError { error, .. } => match error.error.downcast() {
                // rmcp's error does not lead on to its cause, such as a refused connection.
                Ok(http) => match *http {
                    StreamableHttpError::<reqwest::Error>::Client(cause) => Error::failed(cause),
                    other => Error::failed(other),
                },
                Err(other) => Error::Failed(other),
            },
            _ => Error::failed(error),
        })
    }

    /// Within the time limit, and on a new connection once more if it `may_repeat`.
    pub(crate) async fn send(
        &self,
        request: ClientRequest,
        may_repeat: bool,
    ) -> Result<Result<ServerResult, ServiceError>> {
        let attempt = async |request| {
            let answer = self.connection().await?.service.send_request(request).await;
            let is_broken = matches!(answer, Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)));
            if is_broken {
                self.connection.lock().await.take();
            }
            Ok((answer, is_broken))
        };
        let attempts = async {
            match (may_repeat.then(|| request.clone()), attempt(request).await?) {
                (Some(again), (_, true)) => Ok(attempt(again).await?.0),
                (_, (answer, _)) => Ok(answer),
            }
        };
        timeout(self.patience, attempts).await.unwrap_or_else(|_| {
            drop(self.connection.try_lock().map(|mut stalled| stalled.take()));
            Err(Error::Timeout)
        })
    }

    /// The result as JSON, so that one bad entry does not spoil its page. A server's -32602 is [`Error::NotServed`].
    pub(crate) async fn ask(&self, request: ClientRequest) -> Result<Value> {
        if !self.info().await?.capabilities.supports_skills() {
            return Err(Error::NoExtension);
        }
        match self.send(request, true).await? {
            Ok(result) => serde_json::to_value(result).map_err(Error::failed),
            Err(ServiceError::McpError(error))
                if [ErrorCode::INVALID_PARAMS, ErrorCode::RESOURCE_NOT_FOUND].contains(&error.code) =>
            {
                Err(Error::NotServed)
            }
            Err(error) => Err(Error::failed(error)),
        }
    }

    pub(crate) async fn page(&self, cursor: Option<String>) -> Result<Page> {
        let params = PaginatedRequestParams::default().with_cursor(cursor);
        let mut result = match self.ask(ClientRequest::ListSkillsRequest(ListSkillsRequest::with_param(params))).await {
            Err(Error::NotServed) => Err(Error::failed("it refused the request for its listing")),
            other => other,
        }?;
        let bytes = result.to_string().len();
        let Some(Value::Array(skills)) = result.get_mut("skills").map(Value::take) else {
            return Err(Error::failed("its listing has no skills array"));
        };
        Ok(Page {
            entries: skills.into_iter().map(received).collect(),
            next: result["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned),
            ttl: Duration::from_millis(result["ttlMs"].as_u64().unwrap_or(0)),
            bytes,
        })
    }

    /// `None` if the server answered with something that holds no entry.
    pub async fn entry(&self, uri: &str) -> Result<Option<Entry>> {
        let request = GetSkillRequest::new(GetSkillRequestParams::new(uri));
        let mut result = self.ask(ClientRequest::GetSkillRequest(request)).await?;
        match result.get_mut("skill").map(Value::take).map(received) {
            Some((answered, _)) if answered.as_deref() != Some(uri) => {
                Err(Error::Declined("the server answered for another skill"))
            }
            entry => entry.map(|(_, entry)| entry).transpose(),
        }
    }

    /// Only ever bytes that have the listed size and digest.
    pub async fn read(&self, file: &Listed) -> Result<Bytes> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(&file.uri));
        let result = self.ask(ClientRequest::ReadResourceRequest(request)).await.map_err(|error| match error {
            Error::NotServed => Error::Mismatch("the server no longer has it"),
            other => other,
        })?;
        let contents = result["contents"].as_array().map(Vec::as_slice).unwrap_or_default();
        let own = contents.iter().find(|content| content["uri"] == *file.uri).or(contents.first());
        let bytes = match own.map(|content| (content["text"].as_str(), content["blob"].as_str())) {
            Some((Some(text), _)) => text.as_bytes().to_vec(),
            Some((_, Some(blob))) => BASE64_STANDARD.decode(blob).map_err(|_| Error::Mismatch("it is not Base64"))?,
            _ => return Err(Error::Mismatch("the answer holds no file")),
        };
        file.verify(&bytes).map(|()| bytes.into())
    }
}

fn received(entry: Value) -> Received {
    let uri = entry["uri"].as_str().map(str::to_owned);
    let invalid = Error::Declined("its entry lacks a URI, a name, a description, or a manifest with sizes and digests");
    (uri, serde_json::from_value::<Skill>(entry).map_err(|_| invalid).and_then(Entry::try_from))
}
