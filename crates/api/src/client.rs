use std::{io::Read, time::Duration};

use reqwest::{
    Method,
    blocking::{RequestBuilder, Response},
    redirect::Policy,
};
use serde::de::DeserializeOwned;
use skillyard_format::{CollectionName, Label, ProfileName, SkillId, SkillName, UserName, lint::Report};
use url::Url;

use crate::*;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{}", .0.error)]
    Refused(ErrorBody),
    #[error("cannot reach the server at {url}. Start it with `skillyard serve`, or set SKILLYARD_URL")]
    Unreachable { url: Url, source: reqwest::Error },
    #[error("{url} answered {status}, and not as a Skillyard server would. Check SKILLYARD_URL.")]
    Foreign { url: Url, status: reqwest::StatusCode },
    #[error("it was made, but the answer with its secret was lost on the way. Remove it, and make another.")]
    SecretLost,
    #[error("the request failed")]
    Transport(#[from] reqwest::Error),
}

type Result<T> = std::result::Result<T, ClientError>;

/// Room for some 250,000 skills.
const INVENTORY_BYTES: u64 = 64 << 20;
/// So that a connection that has died without a word is noticed.
const STREAM_TIME: Duration = Duration::from_secs(60);

/// A blocking client for one server and one token.
#[derive(Clone)]
pub struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    token: String,
}

impl Client {
    pub fn new(url: Url, token: String) -> Result<Self> {
        let mut http = reqwest::blocking::Client::builder()
            .user_agent(format!("{CLI_AGENT}{}", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(600));
        if url.scheme() == "http" {
            // Loading the system's certificates would take longer than most commands do.
            http = http.tls_certs_only([]);
        }
        if is_loopback(&url) {
            // A proxy would be handed the token, and could not reach this machine anyway.
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, url, token })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = self.url.as_str().trim_end_matches('/');
        self.http.request(method, format!("{base}{BASE_PATH}{path}")).bearer_auth(&self.token)
    }

    /// A write whose answer is lost is sent again, and its key keeps it from being carried out twice.
    fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.send_until_answered(request.header("idempotency-key", format!("{:032x}", fastrand::u128(..))))
    }

    /// By itself, it is for requests that do nothing more when they are repeated, and then report just that.
    fn send_until_answered(&self, request: RequestBuilder) -> Result<Response> {
        for (tried, seconds) in [1, 2, 4].into_iter().enumerate() {
            let Some(attempt) = request.try_clone() else { break };
            match self.send_once(attempt) {
                Err(ClientError::Refused(ErrorBody { code: ErrorCode::Unavailable, .. })) => {}
                Err(ClientError::Foreign { status, .. }) if (502..=504).contains(&status.as_u16()) => {}
                Err(ClientError::Transport(error)) if error.is_request() && !error.is_timeout() => {}
                // It may be starting again, after the fault that lost the first answer.
                Err(ClientError::Unreachable { .. }) if tried > 0 => {}
                answered => return answered,
            }
            std::thread::sleep(Duration::from_secs(seconds));
        }
        self.send_once(request)
    }

    fn send_once(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().map_err(|source| match source.is_connect() {
            true => ClientError::Unreachable { url: self.url.clone(), source: source.without_url() },
            false => source.into(),
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(response
            .json()
            .map_or_else(|_| ClientError::Foreign { url: self.url.clone(), status }, ClientError::Refused))
    }

    fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        Ok(self.send(request)?.json()?)
    }

    /// For an answer that says how each skill fared, which a retry must give too.
    fn report<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        Ok(self.send_until_answered(request)?.json()?)
    }

    /// For an answer that cannot be had again.
    fn secret<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.json(request).map_err(|error| match error {
            ClientError::Refused(ErrorBody { code: ErrorCode::Applied, .. }) => ClientError::SecretLost,
            other => other,
        })
    }

    pub fn back_up(&self) -> Result<impl Read + use<>> {
        self.send_until_answered(self.request(Method::POST, "/backups").timeout(Duration::from_secs(24 * 3600)))
    }

    pub fn me(&self) -> Result<User> {
        self.json(self.request(Method::GET, "/me"))
    }

    pub fn collections(&self) -> Result<Collections> {
        self.json(self.request(Method::GET, "/collections"))
    }

    pub fn create_collection(&self, new: &NewCollection) -> Result<Collection> {
        self.json(self.request(Method::POST, "/collections").json(new))
    }

    pub fn change_collection(&self, name: &CollectionName, change: &CollectionChange) -> Result<ChangedCollection> {
        self.json(self.request(Method::PATCH, &format!("/collections/{name}")).json(change))
    }

    pub fn delete_collection(&self, name: &CollectionName) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/collections/{name}"))).map(drop)
    }

    pub fn push(&self, id: &SkillId, options: &PushOptions, archive: Vec<u8>) -> Result<Pushed> {
        self.report(self.request(Method::POST, &format!("/skills/{id}/revisions")).query(options).body(archive))
    }

    pub fn lint(&self, id: &SkillId, query: &RevisionQuery) -> Result<Report> {
        self.json(self.request(Method::GET, &format!("/skills/{id}/lint")).query(query))
    }

    pub fn lint_profile(&self, name: &ProfileName) -> Result<ProfileFindings> {
        self.json(self.request(Method::GET, &format!("/profiles/{name}/lint")))
    }

    pub fn import(&self, collection: &CollectionName, options: &ImportOptions, file: Vec<u8>) -> Result<ImportReport> {
        self.report(self.request(Method::POST, &format!("/collections/{collection}/import")).query(options).body(file))
    }

    pub fn export(&self, collection: &CollectionName, query: &ExportQuery) -> Result<impl Read + use<>> {
        self.send(self.request(Method::GET, &format!("/collections/{collection}/export")).query(query))
    }

    pub fn publish(
        &self,
        collection: &CollectionName,
        skill: Option<&SkillName>,
        options: &PublishOptions,
    ) -> Result<PublishReport> {
        let path =
            skill.map_or_else(|| format!("/collections/{collection}"), |name| format!("/skills/{collection}/{name}"));
        self.report(self.request(Method::POST, &format!("{path}/publish")).json(options))
    }

    pub fn skills(&self, query: &SkillQuery) -> Result<Skills> {
        self.json(self.request(Method::GET, "/skills").query(query))
    }

    pub fn skill(&self, id: &SkillId, query: &RevisionQuery) -> Result<SkillDetails> {
        self.json(self.request(Method::GET, &format!("/skills/{id}")).query(query))
    }

    pub fn file(&self, id: &SkillId, query: &FileQuery) -> Result<Vec<u8>> {
        Ok(self.send(self.request(Method::GET, &format!("/skills/{id}/file")).query(query))?.bytes()?.into())
    }

    pub fn set_archived(&self, id: &SkillId, archived: bool) -> Result<Skill> {
        self.json(self.request(put_or_delete(archived), &format!("/skills/{id}/archived")))
    }

    fn skill_request(&self, method: Method, id: &SkillId, path: &str) -> RequestBuilder {
        self.request(method, &format!("/skills/{id}/{path}"))
    }

    pub fn history(&self, id: &SkillId) -> Result<History> {
        self.json(self.skill_request(Method::GET, id, "history"))
    }

    pub fn diff(&self, id: &SkillId, query: &DiffQuery) -> Result<Diff> {
        self.json(self.skill_request(Method::GET, id, "diff").query(query))
    }

    pub fn blame(&self, id: &SkillId, query: &BlameQuery) -> Result<Blame> {
        self.json(self.skill_request(Method::GET, id, "blame").query(query))
    }

    pub fn restore(&self, id: &SkillId, restore: &Restore) -> Result<Saved> {
        self.json(self.skill_request(Method::POST, id, "restore").json(restore))
    }

    pub fn move_skill(&self, id: &SkillId, to: &Move) -> Result<Skill> {
        self.json(self.skill_request(Method::POST, id, "move").json(to))
    }

    pub fn redact(&self, id: &SkillId, redaction: &Redaction) -> Result<Redacted> {
        self.json(self.skill_request(Method::POST, id, "redact").json(redaction))
    }

    pub fn record_eval(&self, id: &SkillId, eval: &NewEval) -> Result<Eval> {
        self.json(self.skill_request(Method::POST, id, "evals").json(eval))
    }

    pub fn evals(&self, id: &SkillId) -> Result<Evals> {
        self.json(self.skill_request(Method::GET, id, "evals"))
    }

    pub fn eval(&self, id: &SkillId, number: u32) -> Result<Eval> {
        self.json(self.skill_request(Method::GET, id, &format!("evals/{number}")))
    }

    pub fn usage(&self, id: &SkillId, query: &UsageQuery) -> Result<Usage> {
        self.json(self.skill_request(Method::GET, id, "usage").query(query))
    }

    pub fn usage_overview(&self, query: &UsageQuery) -> Result<UsageOverview> {
        self.json(self.request(Method::GET, "/usage").query(query))
    }

    pub fn loaders(&self, id: &SkillId) -> Result<Loaders> {
        self.json(self.skill_request(Method::GET, id, "loaders"))
    }

    pub fn report_outcome(&self, id: &SkillId, outcome: &NewOutcome) -> Result<Reported> {
        self.json(self.skill_request(Method::POST, id, "outcomes").json(outcome))
    }

    pub fn roll_back(&self, id: &SkillId, reason: &Rollback) -> Result<Skill> {
        self.json(self.skill_request(Method::POST, id, "rollback").json(reason))
    }

    pub fn abort_rollouts(&self, collection: &CollectionName, reason: &Reason) -> Result<Skills> {
        self.json(self.request(Method::DELETE, &format!("/collections/{collection}/rollouts")).json(reason))
    }

    pub fn withdraw(&self, id: &SkillId, reason: &Reason) -> Result<Skill> {
        self.json(self.skill_request(Method::POST, id, "withdraw").json(reason))
    }

    /// `None` takes the notice away.
    pub fn set_deprecation(&self, id: &SkillId, deprecation: Option<&Deprecation>) -> Result<Skill> {
        self.json(self.skill_request(put_or_delete(deprecation.is_some()), id, "deprecation").json(&deprecation))
    }

    pub fn set_owner(&self, id: &SkillId, owner: &NewOwner) -> Result<Skill> {
        self.json(self.skill_request(Method::PUT, id, "owner").json(owner))
    }

    pub fn review(&self, id: &SkillId) -> Result<Review> {
        self.json(self.skill_request(Method::GET, id, "review"))
    }

    pub fn add_to_review(&self, id: &SkillId, entry: &NewReviewEntry) -> Result<Approvals> {
        self.json(self.skill_request(Method::POST, id, "review").json(entry))
    }

    /// `None` takes the pin away.
    pub fn set_pin(&self, profile: &ProfileName, id: &SkillId, pin: Option<&NewPin>) -> Result<Profile> {
        self.json(self.request(put_or_delete(pin.is_some()), &format!("/profiles/{profile}/pins/{id}")).json(&pin))
    }

    pub fn events(&self, query: &EventQuery) -> Result<Events> {
        self.json(self.request(Method::GET, "/events").query(query))
    }

    pub fn export_events(&self, format: LogFormat, query: &EventQuery) -> Result<impl Read + use<>> {
        self.send(self.request(Method::GET, &format!("/events/{format}")).query(query))
    }

    pub fn verify(&self, query: &VerifyQuery) -> Result<Verification> {
        self.json(self.request(Method::GET, "/audit").query(query))
    }

    pub fn keys(&self) -> Result<Keys> {
        self.json(self.request(Method::GET, "/keys"))
    }

    pub fn rotate_key(&self) -> Result<Keys> {
        self.json(self.request(Method::POST, "/keys"))
    }

    pub fn retire_key(&self, id: i64) -> Result<Keys> {
        self.json(self.request(Method::DELETE, &format!("/keys/{id}")))
    }

    pub fn webhooks(&self) -> Result<Webhooks> {
        self.json(self.request(Method::GET, "/webhooks"))
    }

    pub fn add_webhook(&self, new: &NewWebhook) -> Result<AddedWebhook> {
        self.secret(self.request(Method::POST, "/webhooks").json(new))
    }

    pub fn test_webhook(&self, id: i64) -> Result<Webhook> {
        self.json(self.request(Method::POST, &format!("/webhooks/{id}/test")))
    }

    pub fn remove_webhook(&self, id: i64) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/webhooks/{id}"))).map(drop)
    }

    pub fn profiles(&self) -> Result<Profiles> {
        self.json(self.request(Method::GET, "/profiles"))
    }

    pub fn profile(&self, name: &ProfileName) -> Result<Profile> {
        self.json(self.request(Method::GET, &format!("/profiles/{name}")))
    }

    pub fn create_profile(&self, new: &NewProfile) -> Result<Profile> {
        self.json(self.request(Method::POST, "/profiles").json(new))
    }

    pub fn change_profile(&self, name: &ProfileName, change: &ProfileChange) -> Result<Profile> {
        self.json(self.request(Method::PATCH, &format!("/profiles/{name}")).json(change))
    }

    pub fn delete_profile(&self, name: &ProfileName) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/profiles/{name}"))).map(drop)
    }

    pub fn users(&self) -> Result<Users> {
        self.json(self.request(Method::GET, "/users"))
    }

    pub fn add_user(&self, new: &NewUser) -> Result<User> {
        self.json(self.request(Method::POST, "/users").json(new))
    }

    pub fn change_user(&self, name: &UserName, change: &UserChange) -> Result<User> {
        self.json(self.request(Method::PATCH, &format!("/users/{name}")).json(change))
    }

    pub fn reach(&self, name: &UserName) -> Result<Reach> {
        self.json(self.request(Method::GET, &format!("/users/{name}/reach")))
    }

    pub fn create_sign_in_link(&self, name: &UserName) -> Result<SignInLink> {
        self.report(self.request(Method::POST, &format!("/users/{name}/link")))
    }

    pub fn groups(&self) -> Result<Groups> {
        self.json(self.request(Method::GET, "/groups"))
    }

    pub fn add_group(&self, new: &NewGroup) -> Result<Group> {
        self.json(self.request(Method::POST, "/groups").json(new))
    }

    pub fn change_group(&self, name: &UserName, change: &GroupChange) -> Result<Group> {
        self.json(self.request(Method::PATCH, &format!("/groups/{name}")).json(change))
    }

    pub fn sources(&self) -> Result<Sources> {
        self.json(self.request(Method::GET, "/sources"))
    }

    pub fn source(&self, collection: &CollectionName) -> Result<Source> {
        self.json(self.request(Method::GET, &format!("/collections/{collection}/source")))
    }

    pub fn set_source(&self, collection: &CollectionName, new: &NewSource) -> Result<Source> {
        self.json(self.request(Method::PUT, &format!("/collections/{collection}/source")).json(new))
    }

    pub fn update_source(&self, collection: &CollectionName, options: &UpdateOptions) -> Result<SourceUpdate> {
        self.report(self.request(Method::POST, &format!("/collections/{collection}/source/update")).json(options))
    }

    pub fn remove_source(&self, collection: &CollectionName) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/collections/{collection}/source"))).map(drop)
    }

    pub fn connectors(&self, profile: &ProfileName) -> Result<Connectors> {
        self.json(self.request(Method::GET, &format!("/profiles/{profile}/connectors")))
    }

    pub fn set_connector(&self, profile: &ProfileName, label: &Label, new: &NewConnector) -> Result<Connector> {
        self.json(self.request(Method::PUT, &format!("/profiles/{profile}/connectors/{label}")).json(new))
    }

    pub fn check_connector(&self, profile: &ProfileName, label: &Label) -> Result<Connector> {
        self.json(self.request(Method::POST, &format!("/profiles/{profile}/connectors/{label}/check")))
    }

    pub fn accept_tools(&self, profile: &ProfileName, label: &Label, seen: &Acceptance) -> Result<Connector> {
        self.json(self.request(Method::POST, &format!("/profiles/{profile}/connectors/{label}/accept")).json(seen))
    }

    pub fn remove_connector(&self, profile: &ProfileName, label: &Label) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/profiles/{profile}/connectors/{label}"))).map(drop)
    }

    pub fn has_token(&self) -> bool {
        !self.token.is_empty()
    }

    fn at_profile(&self, method: Method, profile: &ProfileName, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}mcp/{profile}{path}", self.url));
        if self.has_token() { request.bearer_auth(&self.token) } else { request }
    }

    /// The signed list of what the caller is served there.
    pub fn inventory<T: DeserializeOwned>(&self, profile: &ProfileName, nonce: &str) -> Result<T> {
        let response = self.send(self.at_profile(Method::GET, profile, "/inventory").query(&[("nonce", nonce)]))?;
        let status = response.status();
        serde_json::from_reader(std::io::BufReader::new(response.take(INVENTORY_BYTES)))
            .map_err(|_| ClientError::Foreign { url: self.url.clone(), status })
    }

    /// A tar with the served files of the skills that have these names in the inventory.
    pub fn folders(&self, profile: &ProfileName, names: &[&SkillName]) -> Result<impl Read + use<>> {
        self.send(self.at_profile(Method::POST, profile, "/folders").json(names))
    }

    /// The profile's event stream.
    pub fn changes(&self, profile: &ProfileName) -> Result<impl Read + use<>> {
        self.send(self.at_profile(Method::GET, profile, "").header("accept", "text/event-stream").timeout(STREAM_TIME))
    }

    pub fn oauth_metadata(&self) -> Result<serde_json::Value> {
        self.json(self.http.get(format!("{}.well-known/oauth-authorization-server", self.url)))
    }

    /// Calls `/oauth/ENDPOINT` as the CLI, and gives the answer whatever its status.
    pub fn oauth(&self, endpoint: &str, form: &[(&str, &str)]) -> Result<serde_json::Value> {
        let request = self.http.post(format!("{}oauth/{endpoint}", self.url));
        Ok(request.form(&[form, &[("client_id", CLI_CLIENT_ID)]].concat()).send()?.json()?)
    }

    pub fn set_grant(&self, user: &UserName, Grant { collection, right }: &Grant, held: bool) -> Result<User> {
        self.json(self.request(put_or_delete(held), &format!("/users/{user}/grants/{collection}/{right}")))
    }

    pub fn tokens(&self, user: &UserName) -> Result<Tokens> {
        self.json(self.request(Method::GET, &format!("/users/{user}/tokens")))
    }

    pub fn create_token(&self, user: &UserName, new: &NewToken) -> Result<IssuedToken> {
        self.secret(self.request(Method::POST, &format!("/users/{user}/tokens")).json(new))
    }

    pub fn revoke_token(&self, id: i64) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("/tokens/{id}"))).map(drop)
    }
}

fn put_or_delete(present: bool) -> Method {
    if present { Method::PUT } else { Method::DELETE }
}
