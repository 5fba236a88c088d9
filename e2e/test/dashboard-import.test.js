import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";

import { launchChromium } from "../src/browser.js";
import { OAuthHost } from "../src/clients/oauth-host.js";
import { loaded, PAGE, toolNames, User, workspace } from "../src/dashboard.js";
import { digests, skillMd, writeFiles } from "../src/files.js";
import { serve } from "../src/loopback.js";
import { run } from "../src/process.js";
import { Server } from "../src/server.js";
import { unzip, zip } from "../src/zip.js";

const SOUND = {
  "greet/SKILL.md": skillMd("greet", "Say hello."),
  [`greet/references/grüße ${"long-".repeat(24)}name.md`]: "Grüß Gott.\r\n",
  "greet/assets/noise.bin": Uint8Array.from({ length: 700 }, (_, index) => index),
};
const MIXED = {
  ...SOUND,
  "colon/SKILL.md": "---\nname: colon\ndescription: Use when: testing\n---\nMind the colon.\n",
  "hollow/SKILL.md": "---\nname: hollow\n---\n",
};

const browser = await launchChromium();
after(() => browser.close());

const saved = async (server) => (await server.json(["list"])).skills.map(({ name, status }) => `${name} ${status}`);

async function assertPreviewed(user) {
  await user.sees("3 skills: 2 to save as drafts, 1 with repairs, 1 refused.");
  assert.match(await user.row("colon"), /Repaired: .*description/);
  assert.match(await user.row("hollow"), /refused[^]*there is no description/);
}

/** Drags from outside the browser, as from a file manager. */
async function drop(page, path) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, x: 400, y: 300, data });
}

test("an empty server leads in three steps to a connected client", async (t) => {
  const server = await Server.start(t);
  const admin = await User.signedIn(t, browser, server, "admin");
  const done = async () => (await admin.find("heading", /\(done\)/).allTextContents()).map((step) => step.split(" ")[0]);
  await admin.go("/");
  await admin.assertAt("/start", "Get started");
  assert.deepEqual(await done(), []);

  await admin.press("Import skills");
  await admin.field("Choose a file").setInputFiles(await zip(await server.folderOf(MIXED)));
  await assertPreviewed(admin);
  assert.deepEqual((await server.json(["collection", "list"])).collections, []);
  await admin.click("Import 2 skills");
  assert.deepEqual(await saved(server), ["colon draft", "greet draft"]);
  assert.deepEqual(await done(), ["Add"]);

  await admin.press("Look over and publish…");
  await admin.sees("Clients will get 2 new revisions at once.");
  assert.deepEqual(await saved(server), ["colon draft", "greet draft"]);
  await admin.click("Publish");
  assert.deepEqual(await done(), ["Add"]);
  await admin.click("Serve them on a new profile, “default”");
  assert.deepEqual(await done(), ["Add", "Publish"]);

  const url = (await admin.front.getByText("claude mcp add").innerText()).split(" ").at(-1);
  const endpoint = { url, host: await OAuthHost.start(t, "Desk", (consent) => admin.decide(consent, "Allow")) };
  const [{ collection }] = (await server.json(["list"])).skills;
  assert.match(await loaded(endpoint, `${collection}/greet`), /Say hello\./);
  await admin.go("/start");
  assert.deepEqual(await done(), ["Add", "Publish", "Connect"]);

  await admin.click(collection, "link");
  const tool = await admin.find("row", /greet/).getByRole("code").innerText();
  assert.ok((await toolNames(endpoint)).includes(tool), tool);
});

test("the first steps attach nothing to a profile that exists", async (t) => {
  const server = await Server.start(t);
  await server.cli(["profile", "create", "default", "--public"]);
  await server.import(SOUND);
  const admin = await User.signedIn(t, browser, server, "admin");
  await admin.go("/start");
  await admin.press("Look over and publish…");
  await admin.click("Publish");
  assert.deepEqual(await saved(server), ["greet live"]);
  assert.equal(await admin.find("main").getByRole("button").count(), 0);
  await admin.click("Attach team to a profile", "link");
  assert.deepEqual((await server.json(["profile", "show", "default"])).collections, []);
});

for (const [way, bring] of Object.entries({
  "a chosen folder": async (user, folder) => {
    await user.press("Import");
    await user.field("Choose a folder").setInputFiles(folder);
  },
  "a dropped zip": async (user, folder) => drop(user.page, await zip(folder)),
  "a dropped folder": (user, folder) => drop(user.page, folder),
})) {
  test(`${way} is previewed, saved once confirmed, and exported with the same bytes`, async (t) => {
    const { server, signIn } = await workspace(t, browser);
    const ada = await signIn("ada", "read", "author");
    await ada.go("/c/team");
    await bring(ada, await server.folderOf(MIXED));
    await assertPreviewed(ada);
    assert.deepEqual(await saved(server), ["refund live"]);

    await ada.click("Import 2 skills");
    assert.deepEqual(await saved(server), ["colon draft", "greet draft", "refund live"]);
    assert.match(await ada.row("greet"), /Draft\s+not exposed yet\s+ada/);

    const download = await ada.download(ada.find("link", "Export"));
    assert.match(download.suggestedFilename(), /\.zip$/);
    const exported = await unzip(await download.path(), await server.folderOf({}));
    const { "colon/SKILL.md": colon, "refund/SKILL.md": refund, ...rest } = exported;
    assert.deepEqual(digests(rest), digests(SOUND));
    assert.match(`${colon}${refund}`, /Mind the colon[^]*Find the order/);
  });
}

test("a script in a dropped folder is executable", async (t) => {
  const { server, signIn } = await workspace(t, browser);
  const ada = await signIn("ada", "read", "author");
  await ada.go("/c/team");
  await drop(ada.page, await server.folderOf({ "greet/SKILL.md": skillMd("greet", "Run it."), "greet/run": "#!/bin/sh\n" }));
  await ada.click("Import 1 skill");
  const { files } = (await server.json(["show", "team/greet"])).revision;
  assert.deepEqual(files.filter((file) => file.executable).map((file) => file.path), ["run"]);
});

test("a broken zip is refused in the dialog, and cannot be confirmed", async (t) => {
  const admin = await (await workspace(t, browser)).signIn("admin");
  await admin.go("/c/team");
  await admin.press("Import");
  await admin.field("Choose a file").setInputFiles({ name: "cut.zip", mimeType: "application/zip", buffer: Buffer.from("PK\x03\x04cut") });
  assert.match(await admin.refusal(), /zip|archive/i);
  assert.ok(await admin.find("button", "Import").isDisabled());
});

test("a preview of 200 skills names dropped files and keeps its buttons in view, and the message is saved", async (t) => {
  const { server, signIn } = await workspace(t, browser, { files: { "refund/references/prices.md": "Five euros.\n" } });
  const names = ["refund", ...Array.from({ length: 199 }, (_, index) => `task-${index}`)];
  const ada = await signIn("ada", "read", "author");
  await ada.go("/c/team");
  await ada.press("Import");
  await ada.field("Choose a folder").setInputFiles(await server.folderOf(Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillMd(name, "Do it.")]))));
  await ada.sees("200 skills: 200 to save");
  assert.match(await ada.row("refund"), /drops references\/prices\.md/);
  for (const name of ["Cancel", "Import 200 skills"]) {
    const [button, dialog] = [await ada.find("button", name).boundingBox(), await ada.front.boundingBox()];
    const [end, limit] = [button.y + button.height, Math.min(dialog.y + dialog.height, ada.page.viewportSize().height)];
    assert.ok(end <= limit, `${name} ends at ${end} px, and what is in view at ${limit} px`);
  }

  await ada.submit({ "What changed, and why?": "From the wiki" }, "Import 200 skills");
  await ada.go(`${PAGE}/history`);
  assert.match(await ada.row("Revision 2"), /From the wiki/);
});

test("a git repository is imported at the commit that was previewed", async (t) => {
  const { server, signIn, stored } = await workspace(t, browser, { args: ["--allow-private", "127.0.0.1"] });
  const folder = await server.folderOf({});
  const commit = async (body) => {
    await writeFiles(folder, { "greet/SKILL.md": skillMd("greet", body) });
    const own = ["--git-dir", join(folder, ".git"), "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"];
    for (const args of [["init"], ["add", "."], ["commit", "-m", body], ["update-server-info"]]) {
      const { status, stderr } = await run("git", [...own, "--work-tree", folder, ...args], { GIT_CONFIG_GLOBAL: "/dev/null" });
      assert.equal(status, 0, stderr);
    }
  };
  const port = await serve(t, async (request, response) => {
    const bytes = await readFile(join(folder, new URL(request.url, "http://localhost").pathname)).catch(() => null);
    response.writeHead(bytes ? 200 : 404).end(bytes);
  });
  await commit("Say hello.");
  const admin = await signIn("admin");
  await admin.go("/c/team");
  await admin.press("Import");
  await admin.fill({ "Address of a git repository": `http://127.0.0.1:${port}/.git` });
  await admin.press("Fetch");
  await admin.sees("1 skill: 1 to save");

  await commit("Say nothing.");
  await admin.submit({ "What changed, and why?": "From upstream" }, "Import 1 skill");
  assert.equal(await stored("SKILL.md", "team/greet"), skillMd("greet", "Say hello."));
  await admin.go("/c/team/greet/history");
  assert.match(await admin.row("Revision 1"), /From upstream/);
});
