//! Calls to a model, within its provider's rate limit and the run's budget.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use genai::{
    Client, ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{ChatMessage, ChatOptions, ChatRequest, ToolCall},
    resolver::{AuthData, Endpoint},
    webc,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

const PATIENCE: Duration = Duration::from_secs(300);
const TRIES: u32 = 4;
/// A rate limit passes, so it is waited out for longer than a fault.
const TRIES_WHEN_LIMITED: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Why an attempt measured nothing.
#[derive(Debug, Clone)]
pub(super) enum Fault {
    OfThisAttempt(String),
    /// No other attempt would fare better.
    OfTheRun(String),
}

/// What all the calls of one run share.
pub struct Allowance {
    tokens: u64,
    spent: AtomicU64,
    between_calls: Duration,
    next_call: Mutex<Instant>,
}

pub struct Model {
    client: Client,
    name: String,
    target: Option<ServiceTarget>,
    allowance: Arc<Allowance>,
}

pub(super) struct Turn {
    pub(super) text: String,
    /// Arguments that were not JSON are text.
    pub(super) calls: Vec<ToolCall>,
    /// For the next request.
    pub(super) message: ChatMessage,
    pub(super) tokens_in: u32,
    pub(super) tokens_out: u32,
    /// Without any waiting for a rate limit.
    pub(super) took: Duration,
}

impl Allowance {
    pub fn new(tokens: u64, calls_per_minute: Option<u32>) -> Arc<Self> {
        let between_calls =
            calls_per_minute.and_then(|calls| Duration::from_secs(60).checked_div(calls)).unwrap_or_default();
        Arc::new(Self { tokens, spent: AtomicU64::new(0), between_calls, next_call: Mutex::new(Instant::now()) })
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    async fn take_a_turn(&self) -> Result<(), Fault> {
        loop {
            if self.spent() >= self.tokens {
                return Err(Fault::OfTheRun(format!("the budget of {} tokens is spent", self.tokens)));
            }
            let due = {
                let (mut next, now) = (self.next_call.lock(), Instant::now());
                if *next <= now {
                    *next = now + self.between_calls;
                    return Ok(());
                }
                *next
            };
            sleep_until(due).await;
        }
    }

    fn hold_everyone(&self, wait: Duration) {
        let mut next = self.next_call.lock();
        *next = (*next).max(Instant::now() + wait);
    }
}

impl Model {
    /// At a URL it speaks OpenAI's format, unless the name starts with another provider, as in `anthropic::NAME`. The
    /// providers' own keys are never sent there.
    pub fn new(name: &str, url: Option<&str>, key: Option<&str>, allowance: Arc<Allowance>) -> Result<Self, String> {
        let target = url.map(|url| {
            let prefixed =
                name.split_once("::").and_then(|(provider, name)| Some((AdapterKind::from_lower_str(provider)?, name)));
            let (kind, name) = prefixed.unwrap_or((AdapterKind::OpenAI, name));
            let base = url.trim_end_matches('/').trim_end_matches("/chat/completions");
            let has_path = base.split_once("://").is_some_and(|(_, rest)| rest.contains('/'));
            let version =
                if has_path || !matches!(kind, AdapterKind::OpenAI | AdapterKind::Anthropic) { "" } else { "/v1" };
            ServiceTarget {
                endpoint: Endpoint::from_owned(format!("{base}{version}/")),
                auth: AuthData::from_single(key.unwrap_or("none")),
                model: ModelIden::new(kind, name),
            }
        });
        let is_local =
            url.and_then(|url| reqwest::Url::parse(url).ok()).is_some_and(|url| skillyard_api::is_loopback(&url));
        let http = reqwest::Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none());
        let http = if is_local { http.no_proxy() } else { http }.build().map_err(|error| error.to_string())?;
        let client = Client::builder().with_reqwest(http).build().map_err(|error| error.to_string())?;
        Ok(Self { client, name: name.into(), target, allowance })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Results of one identity can stand in for each other.
    pub(super) fn identity(&self) -> Value {
        json!([self.name, self.target.as_ref().map(|target| target.endpoint.base_url())])
    }

    pub(super) async fn ask(&self, request: &ChatRequest) -> Result<Turn, Fault> {
        // For `with_broken_calls`.
        let options = ChatOptions::default().with_capture_raw_body(true);
        for tried in 1.. {
            self.allowance.take_a_turn().await?;
            let start = Instant::now();
            let answered = match &self.target {
                Some(target) => self.client.exec_chat(target.clone(), request.clone(), Some(&options)).await,
                None => self.client.exec_chat(&self.name, request.clone(), Some(&options)).await,
            };
            if let Some(cause) = answered.as_ref().ok().and_then(|it| failure_in(it.captured_raw_body.as_ref()?)) {
                let fault = Fault::OfThisAttempt(format!("{} failed: {}", self.name, short(&cause)));
                back_off(fault, tried).await?;
                continue;
            }
            let turn = answered.map(|response| {
                let count = |tokens: Option<i32>| tokens.unwrap_or(0).max(0) as u32;
                let (tokens_in, tokens_out) =
                    (count(response.usage.prompt_tokens), count(response.usage.completion_tokens));
                let (text, calls) = (response.texts().join("\n"), response.tool_calls().into_iter().cloned().collect());
                Turn {
                    text,
                    calls,
                    message: ChatMessage::assistant(response.content),
                    tokens_in,
                    tokens_out,
                    took: start.elapsed(),
                }
            });
            match turn.or_else(|error| with_broken_calls(&error, start.elapsed()).ok_or(error)) {
                Ok(turn) => {
                    // A server that reports no usage must not get around the budget.
                    let guess = || {
                        (request.messages.iter().map(ChatMessage::size).sum::<usize>() + turn.message.size()) as u64 / 4
                    };
                    let reported =
                        Some(u64::from(turn.tokens_in) + u64::from(turn.tokens_out)).filter(|&tokens| tokens > 0);
                    self.allowance.spent.fetch_add(reported.unwrap_or_else(guess), Ordering::Relaxed);
                    return Ok(turn);
                }
                Err(error) => self.wait_or_give_up(&error, tried).await?,
            }
        }
        unreachable!("the tries run out")
    }

    async fn wait_or_give_up(&self, error: &genai::Error, tried: u32) -> Result<(), Fault> {
        let name = &self.name;
        let (fault, is_worth_trying) = match error {
            genai::Error::WebModelCall {
                webc_error: webc::Error::ResponseFailedStatus { status, body, headers },
                ..
            } => {
                let said = format!("{name} answered {status}: {}", short(body));
                let asked_for = headers
                    .get("retry-after")
                    .and_then(|it| Duration::try_from_secs_f64(it.to_str().ok()?.parse().ok()?).ok());
                let wait = asked_for.unwrap_or(pause(tried));
                match status.as_u16() {
                    429 if tried < TRIES_WHEN_LIMITED
                        && wait <= LONGEST_WAIT
                        && !body.contains("insufficient_quota") =>
                    {
                        self.allowance.hold_everyone(wait);
                        return Ok(());
                    }
                    300..=399 | 401..=405 | 429 => (Fault::OfTheRun(said), false),
                    status => (Fault::OfThisAttempt(said), status >= 500 || status == 408),
                }
            }
            genai::Error::WebModelCall { webc_error: webc::Error::Reqwest(cause), .. } if cause.is_connect() => {
                let at = cause.url().map(|url| format!(" at {}", url.origin().ascii_serialization()));
                (
                    Fault::OfTheRun(format!(
                        "{name} cannot be reached{}. Is its server running?",
                        at.unwrap_or_default()
                    )),
                    true,
                )
            }
            genai::Error::WebModelCall { webc_error: webc::Error::Reqwest(cause), .. } if cause.is_timeout() => {
                (Fault::OfThisAttempt(format!("{name} did not answer in time")), false)
            }
            genai::Error::WebModelCall { .. } | genai::Error::ChatResponseGeneration { .. } => {
                (Fault::OfThisAttempt(format!("the answer of {name} cannot be read")), true)
            }
            other => (Fault::OfTheRun(short(&other.to_string())), false),
        };
        if is_worth_trying { back_off(fault, tried).await } else { Err(fault) }
    }
}

fn pause(tried: u32) -> Duration {
    Duration::from_millis(125 << tried)
}

async fn back_off(fault: Fault, tried: u32) -> Result<(), Fault> {
    if tried >= TRIES {
        return Err(fault);
    }
    tokio::time::sleep(pause(tried)).await;
    Ok(())
}

fn short(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ").chars().take(300).collect()
}

/// Gateways report a provider's failure with status 200, and genai takes that for an empty answer.
fn failure_in(body: &Value) -> Option<String> {
    let choice = &body["choices"][0];
    let is_answer = ["choices", "content", "candidates", "message", "output"].iter().any(|key| body.get(key).is_some());
    match [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null()) {
        Some(error) => Some(error.to_string()),
        None if choice["finish_reason"] == "error" => Some("its answer broke off".into()),
        None => (!is_answer || body.get("choices").is_some() && choice.is_null()).then(|| "it gave no answer".into()),
    }
}

/// genai refuses a whole answer for one call whose arguments are not JSON. That is the model's mistake, for it to mend.
fn with_broken_calls(error: &genai::Error, took: Duration) -> Option<Turn> {
    let genai::Error::ChatResponseGeneration { response_body: body, .. } = error else { return None };
    let message = &body["choices"][0]["message"];
    let call = |(number, call): (usize, &Value)| ToolCall {
        call_id: call["id"].as_str().map_or_else(|| format!("call_{number}"), str::to_owned),
        fn_name: call["function"]["name"].as_str().unwrap_or("unnamed").into(),
        fn_arguments: match &call["function"]["arguments"] {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into()),
            other => other.clone(),
        },
        thought_signatures: None,
    };
    let calls: Vec<_> =
        message["tool_calls"].as_array().filter(|it| !it.is_empty())?.iter().enumerate().map(call).collect();
    let sendable = |call: &ToolCall| ToolCall {
        fn_arguments: Some(call.fn_arguments.clone()).filter(Value::is_object).unwrap_or(json!({})),
        ..call.clone()
    };
    let [tokens_in, tokens_out] =
        ["prompt_tokens", "completion_tokens"].map(|key| body["usage"][key].as_u64().unwrap_or(0) as u32);
    let text = message["content"].as_str().unwrap_or_default().into();
    Some(Turn { text, message: Vec::from_iter(calls.iter().map(sendable)).into(), calls, tokens_in, tokens_out, took })
}
