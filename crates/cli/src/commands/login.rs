//! Signs the CLI in through the browser, as an OAuth client with a loopback redirect.

use anyhow::{Context as _, Result, bail};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use skillyard_api::{BASE_PATH, CLI_CLIENT_ID, Client};
use skillyard_format::Digest;
use url::Url;

use super::user;
use crate::{
    Context, DONE, Outcome,
    browser::{Callback, member},
    connection::web_url,
    running::block_on,
    saved_login::Login,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server [default: the one that other commands would use]
    #[arg(value_parser = web_url)]
    url: Option<Url>,
    /// Only print the address to open. The browser must run on this machine
    #[arg(long)]
    no_browser: bool,
}

pub(crate) fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system has no randomness: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

pub(crate) fn login(cx: &Context, args: Args) -> Outcome {
    let (file, url) = (
        cx.connection.login_file()?,
        args.url
            .or_else(|| cx.connection.url().ok())
            .context("name your team's server, as in `skillyard login https://skills.example.com`")?,
    );
    let (origin, server) = (url.origin().ascii_serialization(), Client::new(url.clone(), String::new())?);
    let metadata = server.oauth_metadata()?;
    let issuer = metadata["issuer"].as_str().unwrap_or_default();
    if issuer != origin {
        bail!("the server calls itself {issuer}. Log in with that URL.");
    }
    let callback = Callback::new()?;
    let (redirect_uri, resource) = (callback.url.to_string(), format!("{origin}{BASE_PATH}"));
    let (verifier, state) = (random()?, random()?);
    let authorize = Url::parse_with_params(
        &format!("{origin}/oauth/authorize"),
        [
            ("response_type", "code"),
            ("client_id", CLI_CLIENT_ID),
            ("redirect_uri", &redirect_uri),
            ("resource", &resource),
            ("state", &state),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Digest::of(&verifier).as_bytes())),
            ("code_challenge_method", "S256"),
        ],
    )?;
    let code = &member(&block_on(callback.visit(&cx.out, &authorize, !args.no_browser))?, "code").unwrap_or_default();
    let form = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", &verifier),
        ("redirect_uri", &redirect_uri),
        ("resource", &resource),
    ];
    let tokens = server.oauth("token", &form)?;
    let token = tokens["access_token"]
        .as_str()
        .with_context(|| format!("the server refused: {}", tokens["error_description"]))?
        .to_owned();
    let me = Client::new(url, token.clone())?.me()?;
    file.write(&Login { url: origin.clone(), token })?;
    cx.out.result(&me, |me| cx.out.line(format_args!("Logged in to {origin} as {}.", me.name)));
    DONE
}

pub(crate) fn logout(cx: &Context) -> Outcome {
    let file = cx.connection.login_file()?;
    let Login { url, token } = file.read()?.context("you are not logged in")?;
    let revoked = Client::new(url.parse()?, String::new())?.oauth("revoke", &[("token", &token)]);
    file.remove()?;
    revoked.context("the login was removed here, but the server could not be told. Revoke it on your account page")?;
    cx.out.result(&serde_json::json!({"logged_out": url}), |_| cx.out.line(format_args!("Logged out of {url}.")));
    DONE
}

pub(crate) fn whoami(cx: &Context) -> Outcome {
    user::show(&cx.out, cx.connection.client()?.me()?)
}
