import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** @typedef {{status: number | null, stdout: string, stderr: string}} Outcome */

/**
 * The environment for a child. A developer's own settings must never lead a test to their real server or database.
 * @param {NodeJS.ProcessEnv} additions
 */
export function environment(additions = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(SKILLYARD|MCP)_/.test(name));
  return { ...Object.fromEntries(inherited), NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1", ...additions };
}

/**
 * Runs a program to its end, whatever its exit status.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {Promise<Outcome>}
 */
export async function run(program, args, env) {
  const child = spawn(program, args, { env: environment(env), stdio: ["ignore", "pipe", "pipe"] });
  const [[status], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  return { status, stdout, stderr };
}

/**
 * Ends a child, and waits until it has gone.
 * @param {import("node:child_process").ChildProcess} child
 */
export async function stop(child) {
  if (child.kill()) await once(child, "exit");
}
