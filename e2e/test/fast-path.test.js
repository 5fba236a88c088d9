import assert from "node:assert/strict";
import { test } from "node:test";

import { CLIENTS } from "../src/clients/index.js";
import { EXAMPLES } from "../src/paths.js";
import { Server } from "../src/server.js";

const HIT = "skillyard; hit";

/** Makes the same call twice, and returns its result and the two requests. */
async function assertSecondIsHit(traffic, method, call) {
  const start = traffic.exchanges.length;
  const [first, second] = [await call(), await call()];
  const exchanges = traffic.exchanges.slice(start).filter(({ request }) => request.method === method);
  assert.deepEqual(
    exchanges.map(({ cacheStatus }) => cacheStatus === HIT),
    [false, true],
    `expected a miss and then a hit: ${JSON.stringify(exchanges, null, 2)}`,
  );
  assert.deepEqual(second, first);
  return { result: second, requests: exchanges.map(({ request }) => request) };
}

for (const official of CLIENTS) {
  test(`${official.name}: a repeated request takes the fast path`, async (t) => {
    // A server each, because clients that send the same request share its cached answer.
    const server = await Server.start(t);
    await server.release(EXAMPLES);

    await official.connected(await server.privateProfile(), async (client, traffic) => {
      const repeat = (method, call) => t.test(method, () => assertSecondIsHit(traffic, method, call));
      const uri = "skill://team/qualify-lead/SKILL.md";

      await repeat("skills/list", () => client.listSkills());
      await repeat("skills/get", () => client.getSkill(uri));
      const skill = await client.getSkill(uri);
      await repeat("resources/read", () => client.readFile(skill, uri));
      // Before any tool call, for which a client may fetch this list by itself.
      await repeat("tools/list", () => client.listTools());
      await repeat("prompts/list", () => client.listPrompts());
      await repeat("prompts/get", () => client.getPrompt("skill_team_qualify_lead"));

      // A skill each, because a progress token is no part of the cache's key.
      for (const [name, withProgress] of [
        ["qualify-lead", false],
        ["publish-article", true],
      ]) {
        await t.test(`tools/call load_skill ${withProgress ? "with" : "without"} a progress callback`, async () => {
          const load = () => client.callTool("load_skill", { skill: `team/${name}` }, withProgress);
          const { result, requests } = await assertSecondIsHit(traffic, "tools/call", load);
          assert.match(result.content[0].text, /## Definition of done/);
          for (const { params } of requests) assert.equal(params._meta?.progressToken !== undefined, withProgress);
        });
      }
    });
  });
}
