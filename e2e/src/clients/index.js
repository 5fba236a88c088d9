import { connectPython } from "./python.js";
import { Traffic } from "./traffic.js";
import { connectClient } from "./typescript-client.js";
import { connectSdk } from "./typescript-sdk.js";

/** @import { Endpoint } from "../server.js" */

/**
 * One face for all the official clients, so that each passes the same tests. Results are in the protocol's own shape,
 * and no call is answered from a client's cache.
 * @typedef {object} Driver
 * @property {() => Promise<string | undefined>} protocolVersion
 * @property {() => Promise<any[]>} listSkills
 * @property {(uri: string) => Promise<any>} getSkill
 * @property {(skill: any, uri: string) => Promise<Uint8Array>} readFile Verified, if the client can do that.
 * @property {() => Promise<{name: string}[]>} listTools
 * @property {(name: string, args: Record<string, unknown>, withProgress?: boolean) => Promise<any>} callTool
 * @property {() => Promise<{name: string}[]>} listPrompts
 * @property {(name: string) => Promise<any>} getPrompt
 * @property {() => Promise<unknown>} subscribe Opens `subscriptions/listen`, for all three lists.
 * @property {() => Promise<void>} close
 */

const OLDER = "2025-11-25";
const STATELESS = "2026-07-28";

class OfficialClient {
  #open;

  /**
   * @param {string} name
   * @param {string} version The protocol version that it must arrive at.
   * @param {(endpoint: Endpoint, traffic: Traffic) => Promise<Driver>} open
   */
  constructor(name, version, open) {
    this.name = `${name}, ${version}`;
    this.version = version;
    this.#open = open;
  }

  /**
   * Connects, hands the client to `use`, and disconnects while the server is still there.
   * @param {Endpoint} endpoint
   * @param {(client: Driver, traffic: Traffic) => Promise<void>} use
   */
  async connected(endpoint, use) {
    const traffic = new Traffic();
    const client = await this.#open(endpoint, traffic);
    try {
      await use(client, traffic);
    } finally {
      await client.close();
    }
  }

  /**
   * Like `connected`, once changes to the lists would reach the client.
   * @param {Endpoint} endpoint
   * @param {(client: Driver, traffic: Traffic) => Promise<void>} use
   */
  listening(endpoint, use) {
    return this.connected(endpoint, async (client, traffic) => {
      await (this.version === STATELESS ? client.subscribe() : traffic.untilEventStream());
      await use(client, traffic);
    });
  }
}

export const CLIENTS = [
  new OfficialClient("TypeScript client", OLDER, connectClient),
  new OfficialClient("TypeScript client", STATELESS, (...args) => connectClient(...args, { mode: { pin: STATELESS } })),
  new OfficialClient("TypeScript sdk", OLDER, connectSdk),
  new OfficialClient("Python", OLDER, (...args) => connectPython(...args, "legacy")),
  new OfficialClient("Python", STATELESS, (...args) => connectPython(...args, "auto")),
];
