import assert from "node:assert/strict";
import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

import { npmProgram } from "./paths.js";
import { run } from "./process.js";

/** @typedef {{id: string, status: string, errorMessage?: string}} Check */

/**
 * Runs one of the official suite's server scenarios, and returns its checks, without those that only inform.
 * @param {string} scenario
 * @param {string} url
 * @param {string} folder Where the suite may write.
 * @returns {Promise<Check[]>}
 */
export async function runScenario(scenario, url, folder) {
  const output = await mkdtemp(join(folder, "conformance-"));
  const args = ["server", "--url", url, "--scenario", scenario, "--output-dir", output];
  const { stdout, stderr } = await run(npmProgram("conformance"), args);
  const report = (await readdir(output, { recursive: true })).find((path) => path.endsWith("checks.json"));
  assert.ok(report, `${scenario} wrote no report\n${stdout}${stderr}`);
  /** @type {Check[]} */
  const checks = JSON.parse(await readFile(join(output, report), "utf8"));
  return checks.filter(({ status }) => status !== "INFO");
}
