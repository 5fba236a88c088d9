import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { PYTHON } from "../paths.js";
import { environment } from "../process.js";

/**
 * The Python client, in a process of its own. It takes one call at a time.
 * @param {import("../server.js").Endpoint} endpoint
 * @param {import("./traffic.js").Traffic} traffic
 * @param {"auto" | "legacy"} mode
 * @returns {Promise<import("./index.js").Driver>}
 */
export async function connectPython({ url, token, host }, traffic, mode) {
  const child = spawn(PYTHON, [join(import.meta.dirname, "python_bridge.py"), url, mode], {
    env: environment(host ? { OAUTH_CLIENT_NAME: host.name } : { SKILLYARD_TOKEN: token }),
    stdio: ["pipe", "pipe", "inherit"],
  });
  await once(child, "spawn").catch((cause) => {
    throw new Error(`cannot run ${PYTHON}. Run npm run setup:python.`, { cause });
  });
  const ended = once(child, "close");
  const results = new EventEmitter();
  createInterface(child.stdout).on("line", (line) => {
    const [kind, value] = JSON.parse(line);
    if (kind === "answered") {
      traffic.answered(value.method, value.body, value.status, value.cacheStatus, value.authorization);
    } else if (kind === "notified") traffic.notified(value);
    else if (kind === "open") host?.open(value).catch(fail);
    else if (kind === "unauthorized") fail(new Error(value));
    else results.emit("result", value);
  });

  /** @param {Error} error */
  function fail(error) {
    child.kill();
    results.emit("error", error);
  }

  async function nextResult() {
    const died = ended.then(([status]) => Promise.reject(new Error(`the Python client ended with status ${status}`)));
    const [result] = await Promise.race([once(results, "result"), died]);
    return result;
  }

  /** @param {unknown[]} nameAndArguments */
  function call(...nameAndArguments) {
    child.stdin.write(`${JSON.stringify(nameAndArguments)}\n`);
    return nextResult();
  }

  const version = await nextResult();
  return {
    protocolVersion: async () => version,
    listSkills: () => call("list_skills"),
    getSkill: (uri) => call("get_skill", uri),
    readFile: async (skill, uri) => Buffer.from(await call("read_file", skill, uri), "base64"),
    listTools: () => call("list_tools"),
    callTool: (name, args, withProgress = false) => call("call_tool", name, args, withProgress),
    listPrompts: () => call("list_prompts"),
    getPrompt: (name) => call("get_prompt", name),
    subscribe: () => call("subscribe"),
    async close() {
      child.stdin.end();
      await ended;
    },
  };
}
