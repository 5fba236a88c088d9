use skillyard_registry::{Audience, Credentials, Error, Exchanged, OAuthClient, Proof};

use crate::{
    sign_in::session,
    support::{Yard, name},
};

on_both_engines!(
    a_code_is_bound_short_lived_and_ends_the_connection_if_reused,
    a_refresh_token_is_taken_for_stolen_only_after_the_grace,
    a_double_refresh_does_not_fork_the_connection,
    a_resource_that_comes_only_with_the_code_narrows_the_token,
    an_unused_registration_expires_and_a_used_one_stays,
);

/// RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const CALLBACK: &str = "https://client.example/back";

async fn register(yard: &Yard) -> OAuthClient {
    let (id, _) = yard.registry.register_client("Client", vec![CALLBACK.into()], false).await.unwrap();
    yard.registry.registered_client(&id).await.unwrap().unwrap()
}

async fn allow(yard: &Yard, client: &OAuthClient) -> String {
    let person = session(yard, "admin").await;
    yard.registry.allow_client(&person, client, &Audience::AllProfiles, CHALLENGE, CALLBACK).await.unwrap()
}

async fn redeem(yard: &Yard, client: &OAuthClient, code: &str) -> Result<Exchanged, Error> {
    yard.registry
        .exchange(&client.id, Proof::Code { code, verifier: VERIFIER, redirect_uri: Some(CALLBACK) }, None)
        .await
}

async fn refresh(yard: &Yard, client: &OAuthClient, tokens: &Exchanged) -> Result<Exchanged, Error> {
    yard.registry.exchange(&client.id, Proof::Refresh(tokens.refresh_token.as_ref().unwrap()), None).await
}

fn works(yard: &Yard, tokens: &Exchanged) -> bool {
    yard.registry.reader(Credentials::new(Some(&tokens.access_token)), None).is_ok()
}

async fn a_code_is_bound_short_lived_and_ends_the_connection_if_reused(yard: &mut Yard) {
    let (client, other) = (register(yard).await, register(yard).await);
    let (code, late) = (allow(yard, &client).await, allow(yard, &client).await);
    for (id, verifier, uri, audience) in [
        (&other.id, VERIFIER, CALLBACK, None),
        (&client.id, CHALLENGE, CALLBACK, None),
        (&client.id, VERIFIER, "https://client.example/other", None),
        (&client.id, VERIFIER, CALLBACK, Some(&Audience::Api)),
    ] {
        let proof = Proof::Code { code: &code, verifier, redirect_uri: Some(uri) };
        assert!(yard.registry.exchange(id, proof, audience).await.is_err(), "{verifier} {uri} {audience:?}");
    }
    let tokens = redeem(yard, &client, &code).await.unwrap();
    assert!(works(yard, &tokens));
    assert!(redeem(yard, &client, &code).await.is_err());
    assert!(!works(yard, &tokens));
    yard.pass_seconds(301);
    assert!(redeem(yard, &client, &late).await.is_err());
}

async fn a_refresh_token_is_taken_for_stolen_only_after_the_grace(yard: &mut Yard) {
    let client = register(yard).await;
    let first = redeem(yard, &client, &allow(yard, &client).await).await.unwrap();
    yard.pass_hours(2);
    yard.restart().await;
    assert!(!works(yard, &first));
    let refresh = |tokens| refresh(yard, &client, tokens);
    let (second, twin) = tokio::try_join!(refresh(&first), refresh(&first)).unwrap();
    assert!(works(yard, &second) && works(yard, &twin) && second.refresh_token != first.refresh_token);
    yard.pass_seconds(61);
    let third = refresh(&twin).await.unwrap();
    assert!(refresh(&first).await.is_err());
    assert!(!works(yard, &third) && refresh(&third).await.is_err());
}

async fn a_double_refresh_does_not_fork_the_connection(yard: &mut Yard) {
    let client = register(yard).await;
    let first = redeem(yard, &client, &allow(yard, &client).await).await.unwrap();
    let (second, twin) = tokio::try_join!(refresh(yard, &client, &first), refresh(yard, &client, &first)).unwrap();
    let third = refresh(yard, &client, &second).await.unwrap();
    yard.pass_seconds(61);
    assert!(refresh(yard, &client, &twin).await.is_err() && !works(yard, &third));
}

async fn a_resource_that_comes_only_with_the_code_narrows_the_token(yard: &mut Yard) {
    yard.profile("p", &[]).await;
    let client = register(yard).await;
    let proof = Proof::Code { code: &allow(yard, &client).await, verifier: VERIFIER, redirect_uri: None };
    let tokens = yard.registry.exchange(&client.id, proof, Some(&Audience::Profile(name("p")))).await.unwrap();
    assert!(!works(yard, &tokens));
    assert!(yard.registry.reader(Credentials::new(Some(&tokens.access_token)), Some("p")).is_ok());
}

async fn an_unused_registration_expires_and_a_used_one_stays(yard: &mut Yard) {
    let (used, unused) = (register(yard).await, register(yard).await);
    let person = session(yard, "admin").await;
    let missing = Audience::Profile(name("missing"));
    assert!(yard.registry.allow_client(&person, &unused, &missing, CHALLENGE, CALLBACK).await.is_err());
    allow(yard, &used).await;
    yard.pass_hours(25);
    assert!(yard.registry.registered_client(&unused.id).await.unwrap().is_none());
    register(yard).await;
    assert!(yard.registry.registered_client(&used.id).await.unwrap().is_some());
    assert_eq!(yard.count("SELECT COUNT(*) FROM oauth_clients").await, 2);
}
