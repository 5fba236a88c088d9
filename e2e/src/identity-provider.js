import { generateKeyPairSync, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

import { serve } from "./loopback.js";

/** @import { IncomingMessage, RequestListener, ServerResponse } from "node:http" */

const CLIENT_ID = "skillyard";
/** With characters that HTTP Basic authentication must encode. */
const CLIENT_SECRET = "a secret: 100% +plain/text";
const LIFETIME_SECONDS = 600;
/** The provider's own pages load a font from the internet. */
const LOGIN_PAGE = `<!doctype html><title>Provider</title>
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form>`;

/** A real OpenID Connect provider, with Skillyard as its one client. */
export class IdentityProvider {
  /** @type {Map<string, Record<string, unknown>>} Each account's claims, which a test may change. */
  accounts = new Map();
  issuer = "";
  /** @type {RequestListener} */
  #listener = (_, response) => response.writeHead(503).end();

  /**
   * Takes a port. The provider is unavailable until it is told of the server, which must know the issuer first.
   * @param {import("node:test").TestContext} t
   */
  static async start(t) {
    const provider = new IdentityProvider();
    // To a browser this is another site than 127.0.0.1, so cookies meet the rules that they would in production.
    provider.issuer = `http://localhost:${await serve(t, (...exchange) => provider.#listener(...exchange))}`;
    return provider;
  }

  /** What `skillyard serve` needs. */
  get settings() {
    return {
      args: ["--oidc-issuer", this.issuer, "--oidc-client-id", CLIENT_ID],
      env: { SKILLYARD_OIDC_CLIENT_SECRET: CLIENT_SECRET },
    };
  }

  /**
   * @param {string} serverUrl
   * @param {"ID token" | "userinfo"} claimsIn Providers differ in where they put the claims.
   */
  admit(serverUrl, claimsIn) {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const kinds = ["AccessToken", "Grant", "IdToken", "Interaction", "Session"];
    const provider = new Provider(this.issuer, {
      clients: [
        { client_id: CLIENT_ID, client_secret: CLIENT_SECRET, redirect_uris: [`${serverUrl}/sign-in/sso/callback`] },
      ],
      claims: { email: ["email", "email_verified"], profile: ["groups", "roles"] },
      conformIdTokenClaims: claimsIn === "userinfo",
      cookies: { keys: [randomUUID()] },
      features: { devInteractions: { enabled: false }, userinfo: { enabled: claimsIn === "userinfo" } },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...this.accounts.get(sub), sub }) }),
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      pkce: { required: () => true },
      renderError: (context, error) => void (context.body = error),
      ttl: Object.fromEntries(kinds.map((kind) => [kind, LIFETIME_SECONDS])),
    });
    const protocol = provider.callback();
    this.#listener = (request, response) =>
      request.url?.startsWith("/interaction/") ? logIn(provider, request, response) : protocol(request, response);
  }
}

/**
 * Lets in whichever account is named. Naming none declines.
 * @param {Provider} provider
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function logIn(provider, request, response) {
  if (request.method === "GET") return void response.setHeader("content-type", "text/html").end(LOGIN_PAGE);
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
  grant.addOIDCScope(String((await provider.interactionDetails(request, response)).params.scope));
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}
