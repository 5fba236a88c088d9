import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import { EXAMPLES } from "../src/paths.js";
import { run } from "../src/process.js";

const SCRIPT = join(EXAMPLES, "deploy-with-rollback/scripts/check_health.py");

const reporting = (status, version) => (response) => response.end(JSON.stringify({ status, version }));
const healthy = reporting("ok", "2.8.0");
const unavailable = (response) => response.writeHead(503).end();

/** The service's answers, of which the last repeats; then the script's exit status and all that it prints. */
const CASES = {
  "passes a service that is slow to start": [[unavailable, healthy], 0, "healthy: 2.8.0 passed 5 checks in a row"],
  "fails a service that flaps": [[healthy, healthy, healthy, unavailable, healthy], 1, "unhealthy: HTTP 503"],
  "fails the old version": [[reporting("ok", "2.7.3")], 1, "unhealthy: another version is running"],
  "fails a bad status without quoting it": [[reporting("bad password", "2.8.0")], 1, "unhealthy: the status is not ok"],
  "fails a page that is not JSON": [[(response) => response.end("<html>")], 1, "unhealthy: the answer is not JSON"],
  "fails a dropped connection": [[(response) => response.destroy()], 1, "unhealthy: no answer"],
};

for (const [name, [answers, status, line]] of Object.entries(CASES)) {
  test(`the deploy example's health check ${name}`, async (t) => {
    let asked = 0;
    const service = createServer((_, response) => (answers[asked++] ?? answers.at(-1))(response));
    await once(service.listen(0, "127.0.0.1"), "listening");
    t.after(() => service.close());
    const url = `http://127.0.0.1:${service.address().port}/health`;
    const outcome = await run(SCRIPT, [url, "2.8.0", "--tries", "8", "--pause", "0"]);
    assert.deepEqual(outcome, { status, stdout: `${line}\n`, stderr: "" });
  });
}
