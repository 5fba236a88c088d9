//! Signing in to a server, with rmcp's OAuth client and a file for what it gets.

use std::{fs, path::PathBuf};

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, StoredCredentials,
};
use skillyard_format::Label;
use url::Url;

use crate::{Address, Error, Home, Result, home};

/// A sign-in that waits for the person's browser to come back.
pub struct Login(AuthorizationSession);

struct LoginFile(PathBuf);

fn unusable(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        home::read_json(&self.0).map_err(unusable)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        home::write_json(&self.0, &credentials).map_err(unusable)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        home::remove(&self.0, |path| fs::remove_file(path)).map_err(unusable)
    }

    /// Each client runs its own gateway, and a refresh token that two of them use counts as stolen.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let file = fs::File::create(self.0.with_extension("lock")).map_err(unusable)?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await;
        Ok(Some(CredentialRefreshGuard::new(locked.map_err(unusable)?.map_err(unusable)?)))
    }
}

fn file(home: &Home, label: &Label) -> PathBuf {
    home.of(label).join("oauth.json")
}

/// A public server may not send us to a private address. One in the company's own network may.
async fn manager(home: &Home, label: &Label, url: &Url) -> Result<AuthorizationManager> {
    let addresses = tokio::net::lookup_host((url.host_str().unwrap_or_default(), 0)).await;
    let is_private = addresses.is_ok_and(|mut all| all.all(|address| !skillyard_fetch::is_public(address.ip())));
    let made = match is_private {
        true => AuthorizationManager::new_allowing_private_addresses(url.clone()).await,
        false => AuthorizationManager::new(url.clone()).await,
    };
    let mut manager = made.map_err(Error::failed)?;
    manager.set_credential_store(LoginFile(file(home, label)));
    Ok(manager)
}

pub(crate) async fn saved(home: &Home, label: &Label, url: &Url) -> Result<Option<AuthorizationManager>> {
    if !file(home, label).exists() {
        return Ok(None);
    }
    let mut manager = manager(home, label, url).await?;
    Ok(manager.initialize_from_store().await.map_err(Error::failed)?.then_some(manager))
}

impl Login {
    pub async fn start(home: &Home, label: &Label, redirect_uri: &str) -> Result<Self> {
        let Address::Http { url, credential: None } = home.server(label)?.address else {
            return Err(Error::failed("only a URL that was added without a token is signed in to"));
        };
        let mut manager = manager(home, label, &url).await?;
        manager.set_metadata(manager.resolve_metadata().await.map_err(Error::failed)?.metadata);
        let request = AuthorizationRequest::new(redirect_uri).with_client_name("Skillyard gateway");
        AuthorizationSession::new(manager, request).await.map(Self).map_err(|(_, error)| Error::failed(error))
    }

    /// What the person opens.
    pub fn url(&self) -> Result<Url> {
        let url =
            Url::parse(self.0.get_authorization_url()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Error::failed("its sign-in page is not a web address"))
    }

    /// With the address that the browser came back to.
    pub async fn finish(self, callback: &Url) -> Result<()> {
        self.0.handle_callback_url(callback.as_str()).await.map(drop).map_err(Error::failed)
    }
}
