import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launchChromium, Person } from "../src/browser.js";
import { CLIENTS } from "../src/clients/index.js";
import { OAuthHost } from "../src/clients/oauth-host.js";
import { digest } from "../src/files.js";
import { verifySkills } from "../src/inspector.js";
import { callForLink, callJson, callText, statusAt } from "../src/mcp.js";
import { Server } from "../src/server.js";

const PASSWORD = "correct horse battery";
/** The name on the consent page. */
const APPLICATION = "Desk Assistant";
/** The name that the client gives in the protocol. */
const CLAIM = "Café Helper";
const SKILL = "team/refund-order";
const DRAFT = {
  collection: "team",
  name: "refund-order",
  description: "Refunds one order. Use when a customer asks for their money back.",
  body: "Refund the order.\n",
  message: "First draft",
};
const RULE = "Refund orders of up to 50 euros.";

const TYPESCRIPT = CLIENTS.filter(({ name }) => name.startsWith("TypeScript client"));
const PYTHON = CLIENTS.filter(({ name }) => name.startsWith("Python"));

const browser = await launchChromium();
after(() => browser.close());

const pick = (record, ...keys) => Object.fromEntries(keys.map((key) => [key, record[key]]));
const origin = (revision) => pick(revision, "author", "client", "client_verified", "route", "ai_written");

/** The collection `team` is empty, and Ada has every right on it. */
async function emptyServer(t) {
  const server = await Server.start(t);
  await server.cli(["collection", "create", "team"]);
  await server.addPublisher("ada");
  return server;
}

/** Ada also has a password, and is signed in. */
async function company(t) {
  const server = await emptyServer(t);
  const ada = await Person.at(t, browser);
  await ada.followLink(await server.link("ada"));
  await ada.click("Set a password", "link");
  await ada.submit({ "New password": PASSWORD }, "Set password");
  return { server, ada };
}

const CREDENTIALS = [
  {
    name: "a bearer token",
    by: { author: "ada", client: CLAIM, client_verified: false },
    shownAs: `ada via ${CLAIM} (unverified)`,
    endpoint: (_, server) => server.controlPlane("ada"),
  },
  {
    name: "OAuth",
    by: { author: "ada", client: APPLICATION, client_verified: true },
    shownAs: `ada via ${APPLICATION}`,
    async endpoint(t, server, ada) {
      const host = await OAuthHost.start(t, APPLICATION, async (authorizationUrl) => {
        await ada.visit(authorizationUrl);
        await ada.assertAt("/oauth/authorize", APPLICATION, server.manageUrl);
        await ada.click("Allow");
        return ada.location;
      });
      return { url: server.manageUrl, host };
    },
  },
];

async function draftToRelease(t, official, { by, shownAs, endpoint }) {
  const { server, ada } = await company(t);
  const [profile, controlPlane] = [await server.privateProfile(), await endpoint(t, server, ada)];

  const assertNothingServed = () =>
    official.connected(profile, async (agent) => {
      assert.deepEqual(await agent.listSkills(), []);
      assert.equal((await agent.callTool("load_skill", { skill: SKILL })).isError, true);
    });

  await official.connected({ ...controlPlane, clientName: CLAIM }, async (client, traffic) => {
    assert.equal(await client.protocolVersion(), official.version);
    const history = () => callJson(client, "get_history", { skill: SKILL });
    let link;

    async function assertSaves(number, tool, args) {
      const saved = await callJson(client, tool, args);
      assert.deepEqual([saved.skill, saved.revision, saved.status], [SKILL, number, "draft"]);
      const latest = (await history()).revisions.at(-1);
      assert.deepEqual([latest.number, latest.message], [number, args.message]);
      assert.deepEqual(origin(latest), { ...by, route: "ai", ai_written: true });
      await assertNothingServed();
    }

    await t.test("drafts", () => assertSaves(1, "create_skill", DRAFT));

    await t.test("revises the body, and then one passage", async () => {
      const body = `${RULE}\n`;
      await assertSaves(2, "update_skill", { skill: SKILL, base_revision: 1, body, message: "Set a limit" });
      const passage = { old_text: "50 euros", new_text: "500 euros" };
      await assertSaves(3, "replace_text", { skill: SKILL, base_revision: 2, ...passage, message: "Raise it" });
      assert.match(await callText(client, "get_skill", { skill: SKILL }), /^Refund orders of up to 500 euros\.$/m);
    });

    await t.test("restores, and keeps what came between", async () => {
      await assertSaves(4, "restore_revision", { skill: SKILL, revision: 2, message: "That was too high" });
      const { revisions } = await history();
      assert.deepEqual(
        revisions.map(({ restored_from }) => restored_from),
        [null, null, null, 2],
      );
      assert.equal(revisions[3].digest, revisions[1].digest);
      assert.notEqual(revisions[3].digest, revisions[2].digest);
    });

    await t.test("asks to publish, and gets only a link", async () => {
      link = await callForLink(client, "publish_skill", { skill: SKILL, revision: 4, note: "Small refunds" });
      assert.equal(new URL(link).origin, server.url);
      assert.deepEqual((await history()).releases, []);
      await assertNothingServed();
    });

    await t.test("the link leads through sign-in to the diff", async () => {
      await ada.page.context().clearCookies();
      await ada.visit(link);
      await ada.assertAt("/sign-in");
      await ada.signIn("ada", PASSWORD);
      const texts = [`Publish ${SKILL}?`, "AI-WRITTEN", "Small refunds", "That was too high"];
      await ada.assertAt(new URL(link).pathname, ...texts);
      assert.equal(await ada.page.locator("dt:text-is('Asked by') + dd").innerText(), shownAs);
      const { added, removed } = await ada.changesTo("SKILL.md");
      assert.deepEqual([added.at(-1), removed], [RULE, []]);
      await assertNothingServed();
    });

    await t.test("confirming releases it, in the name of the person and the client", async () => {
      await ada.click("Publish");
      await ada.assertAt(new URL(link).pathname, "Confirmed");
      const { revisions, releases } = await history();
      const confirmedBy = { ...by, client: `${by.client}, confirmed in the browser` };
      assert.deepEqual(
        releases.map((release) => pick(release, "act", "revision", "note", ...Object.keys(by))),
        [{ act: "published", revision: 4, note: "Small refunds", ...confirmedBy }],
      );
      assert.deepEqual(origin(revisions[3]), { ...by, route: "ai", ai_written: true });
      assert.deepEqual(await server.json(["history", SKILL]), { revisions, releases, previous: null });
    });

    await t.test("an agent loads it from a profile", () =>
      official.connected(profile, async (agent) => {
        assert.ok((await callText(agent, "load_skill", { skill: SKILL })).includes(RULE));
        const [skill, ...others] = await agent.listSkills();
        assert.deepEqual(others, []);
        assert.equal(
          Buffer.from(await agent.readFile(skill, skill.uri)).toString(),
          await callText(client, "read_file", { skill: SKILL, path: "SKILL.md", revision: 2 }),
        );
      }),
    );

    await t.test("the token is good at the control plane alone", async () => {
      await server.cli(["profile", "allow", "staff", "ada"]);
      const { authorization } = traffic;
      assert.equal(await statusAt(server.manageUrl, authorization), 200);
      assert.equal(await statusAt(profile.url, authorization), 401);
      assert.equal(await statusAt(`${server.url}/mcp`, authorization), 401);
      assert.equal((await fetch(`${server.url}/api/v1/me`, { headers: { authorization } })).status, 401);
    });
  });
}

for (const official of TYPESCRIPT) {
  for (const credentials of CREDENTIALS) {
    test(`${official.name}, from draft to release with ${credentials.name}`, (t) =>
      draftToRelease(t, official, credentials));
  }
}

test("an OAuth token for a profile, or for /mcp, is refused at the control plane", async (t) => {
  const { server, ada } = await company(t);
  const profile = await server.profile("staff");
  await server.cli(["profile", "allow", "staff", "ada"]);
  for (const url of [profile, `${server.url}/mcp`]) {
    const host = await OAuthHost.start(t, APPLICATION, (authorizationUrl) => ada.decide(authorizationUrl, "Allow"));
    await TYPESCRIPT[0].connected({ url, host }, async (_, { authorization }) => {
      assert.equal(await statusAt(url, authorization), 200);
      assert.equal(await statusAt(server.manageUrl, authorization), 401);
    });
  }
});

for (const official of PYTHON) {
  test(`${official.name}, lists the tools, drafts and reads the history`, async (t) => {
    const server = await emptyServer(t);
    await official.connected(await server.controlPlane("ada"), async (client, traffic) => {
      assert.equal(await client.protocolVersion(), official.version);
      const tools = (await client.listTools()).map(({ name }) => name);
      for (const name of ["create_skill", "get_history", "publish_skill"]) assert.ok(tools.includes(name), name);

      assert.equal((await callJson(client, "create_skill", DRAFT)).revision, 1);
      const { params } = traffic.exchanges[0].request;
      const { name } = params.clientInfo ?? params._meta["io.modelcontextprotocol/clientInfo"];
      const { revisions, releases } = await callJson(client, "get_history", { skill: SKILL });
      assert.deepEqual(revisions.map(origin), [
        { author: "ada", client: name, client_verified: false, route: "ai", ai_written: true },
      ]);
      assert.deepEqual(releases, []);
    });
  });
}

// The conformance suite's server scenarios cannot send credentials, so they do not run against the control plane.
test("the inspector verifies the writing guide, which is also what the tool returns", async (t) => {
  const server = await Server.start(t);
  const controlPlane = await server.controlPlane("admin");
  const reports = await verifySkills(controlPlane.url, server.folder, controlPlane.token);
  await TYPESCRIPT[0].connected(controlPlane, async (client) => {
    assert.deepEqual(
      reports.flatMap(({ files }) => files).map(({ uri, actualDigest }) => [uri, actualDigest]),
      [["skill://skillyard/write-a-skill/SKILL.md", digest(await callText(client, "get_writing_guide", {}))]],
    );
  });
});
