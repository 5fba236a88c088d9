import assert from "node:assert/strict";
import { test } from "node:test";

import { CLIENTS } from "../src/clients/index.js";
import { skillMd } from "../src/files.js";
import { Server } from "../src/server.js";

const TOOLS = "notifications/tools/list_changed";
const PROMPTS = "notifications/prompts/list_changed";
const RESOURCES = "notifications/resources/list_changed";

const skill = (name, body, fields) => ({ [`${name}/SKILL.md`]: skillMd(name, body, fields) });

async function startWithOneSkill(t) {
  const server = await Server.start(t);
  await server.release(skill("first", "Say hello."));
  return server;
}

for (const official of CLIENTS) {
  test(`${official.name}: a new skill is announced for all three lists`, async (t) => {
    const server = await startWithOneSkill(t);
    await official.listening(await server.privateProfile(), async (client, traffic) => {
      await server.release(skill("second", "Say goodbye."));
      for (const method of [TOOLS, PROMPTS, RESOURCES]) await traffic.untilNotified(method);
      assert.ok((await client.listTools()).some(({ name }) => name === "skill_team_second"));
    });
  });

  test(`${official.name}: a change to a body alone announces no new tool list`, async (t) => {
    const server = await startWithOneSkill(t);
    await official.listening(await server.privateProfile(), async (client, traffic) => {
      const tools = await client.listTools();
      await server.release(skill("first", "Say welcome, and then ask how you can help."));
      assert.match((await client.callTool("skill_team_first", {})).content[0].text, /Say welcome/);

      // Silence cannot be waited for, but the stream is ordered: wait for later changes that add a prompt and no tool.
      // It takes two, because the first may be announced together with the edit, in any order.
      for (const count of [1, 2]) {
        await server.release(skill(`marker-${count}`, "For people.", ["disable-model-invocation: true"]));
        await traffic.untilNotified(PROMPTS, count);
      }
      assert.ok(!traffic.notifications.includes(TOOLS), traffic.notifications.join("\n"));
      assert.deepEqual(await client.listTools(), tools);
    });
  });
}
