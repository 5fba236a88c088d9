import { randomUUID } from "node:crypto";

import { serve } from "../loopback.js";

/**
 * The application around an MCP client, which shows authorization URLs to its user. It is also the
 * `OAuthClientProvider` of both TypeScript clients. The Python client uses only `name` and `open`.
 */
export class OAuthHost {
  /** @type {any} */
  savedTokens;
  /** @type {any} */
  #client;
  /** @type {any} */
  #discovery;
  #verifier = "";
  /** The query with which the browser came back. */
  callback = new URLSearchParams();

  /**
   * @param {import("node:test").TestContext} t
   * @param {string} name
   * @param {(url: string) => Promise<URL>} open Takes a browser through authorization, and returns where it ended.
   */
  static async start(t, name, open) {
    const port = await serve(t, (_, response) => response.end("Back in the application."));
    return new OAuthHost(name, open, `http://127.0.0.1:${port}/callback`);
  }

  /**
   * @param {string} name
   * @param {(url: string) => Promise<URL>} open
   * @param {string} redirectUrl
   */
  constructor(name, open, redirectUrl) {
    this.name = name;
    this.open = open;
    this.redirectUrl = redirectUrl;
    this.clientMetadata = {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => randomUUID();
  tokens = () => this.savedTokens;
  clientInformation = () => this.#client;
  discoveryState = () => this.#discovery;
  codeVerifier = () => this.#verifier;

  /** @param {unknown} tokens */
  saveTokens(tokens) {
    this.savedTokens = tokens;
  }

  /** @param {unknown} client */
  saveClientInformation(client) {
    this.#client = client;
  }

  /** @param {unknown} discovery */
  saveDiscoveryState(discovery) {
    this.#discovery = discovery;
  }

  /** @param {string} verifier */
  saveCodeVerifier(verifier) {
    this.#verifier = verifier;
  }

  /** @param {string} scope */
  invalidateCredentials(scope) {
    if (scope === "all" || scope === "tokens") this.savedTokens = undefined;
    if (scope === "all" || scope === "client") this.#client = undefined;
  }

  /** @param {URL} url */
  async redirectToAuthorization(url) {
    this.callback = (await this.open(url.href)).searchParams;
  }
}
