import assert from "node:assert/strict";
import { test } from "node:test";

import { runScenario } from "../src/conformance.js";
import { EXAMPLES } from "../src/paths.js";
import { Server } from "../src/server.js";

const SKILLS_SCENARIOS = ["sep-2640-skills-enumeration", "sep-2640-skills-manifest", "sep-2640-skills-directory"];

/** Each base scenario, with exactly the checks that do not pass. */
const BASE_SCENARIOS = {
  "server-stateless": {
    // These call the suite's fixture tools, which do not belong in a product.
    "sep-2575-server-rejects-undeclared-capability": "FAILURE",
    "sep-2575-missing-capability-http-400": "FAILURE",
    "sep-2575-http-server-no-independent-requests-on-stream": "FAILURE",
    "sep-2575-server-no-log-without-loglevel": "FAILURE",
    // These expect a fixture tool to have changed a list. list-changed.test.js changes the lists for real.
    "sep-2575-server-sends-prompts-list-changed-on-subscription": "WARNING",
    "sep-2575-server-sends-tools-list-changed-on-subscription": "WARNING",
  },
  "server-initialize": {},
  ping: {},
  "tools-list": {},
  "resources-list": {},
  "prompts-list": {},
  caching: {},
  "http-header-validation": {},
  "dns-rebinding-protection": {},
  "sep-2164-resource-not-found": {},
};

const notPassed = (checks) => checks.filter((check) => check.status !== "SUCCESS");

test("the conformance suite, on a public profile of the examples", async (t) => {
  const server = await Server.start(t);
  await server.release(EXAMPLES);
  const url = await server.publicProfile();

  await t.test("all 45 checks of the Skills extension pass", async () => {
    const checks = [];
    for (const scenario of SKILLS_SCENARIOS) checks.push(...(await runScenario(scenario, url, server.folder)));
    assert.deepEqual(notPassed(checks), []);
    assert.equal(checks.length, 45);
  });

  for (const [scenario, expected] of Object.entries(BASE_SCENARIOS)) {
    await t.test(scenario, async () => {
      const checks = await runScenario(scenario, url, server.folder);
      const others = notPassed(checks);
      assert.deepEqual(
        others.map(({ id, status }) => [id, status]).sort(),
        Object.entries(expected).sort(),
        `expected ${JSON.stringify(expected, null, 2)}, but these did not pass: ${JSON.stringify(others, null, 2)}`,
      );
      assert.ok(checks.length > others.length, "no check passed");
    });
  }
});
