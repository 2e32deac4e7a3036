// A service in Node that uses runs which stand for a customer. node_test.go runs its worker.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const [url, schema] = process.argv.slice(2);
const client = new pg.Client(url);
await client.connect();

async function one(sql, ...args) {
  const { rows } = await client.query({ text: sql.replaceAll("towpath.", `${schema}.`), values: args, rowMode: "array" });
  return rows[0]?.[0];
}

async function until(sql, ...args) {
  for (;; await sleep(20)) {
    const found = await one(sql, ...args);
    if (found) return found;
  }
}

const edit = (text, key) =>
  one("SELECT towpath.send_or_start('doc-7', 'edited', $1, 'digest', $2, duplicate_key => $3, labels => $4)",
    JSON.stringify(text), JSON.stringify(7), key, { customer: "42" });

await client.query("BEGIN");
await edit("rolled back", "0");
await client.query("ROLLBACK");

await client.query("BEGIN");
assert.equal(await edit("first", "1"), true);
assert.equal(await edit("first", "1"), false);
assert.equal(await edit("second", "2"), true);
await client.query("COMMIT");
assert.deepEqual(await until("SELECT output FROM towpath.runs WHERE id = 'doc-7'"), ["first", "second"]);
assert.equal(await edit("first", "1"), false);

const refund = () => one("SELECT towpath.start_workflow('refund', 'refund-42', $1, labels => $2, reuse => true)", "1999", { customer: "42" });
const token = () => until("SELECT value FROM towpath.states WHERE run_id = 'refund-42' AND name = 'token'");
const answer = (token, approved) => one("SELECT towpath.answer_callback($1, $2)", token, JSON.stringify(approved));

await refund();
const first = await token();
await assert.rejects(answer("guessed", true), { code: "TP404" });
await assert.rejects(answer(first, "yes"), { code: "TP400" });
assert.equal(await answer(first, true), true);
assert.equal(await answer(first, true), false);
await assert.rejects(answer(first, false), { code: "TP409" });
await until("SELECT output FROM towpath.runs WHERE id = 'refund-42'");

await refund();
const second = await token();
assert.notEqual(second, first);
assert.equal(await one("SELECT towpath.cancel_run('refund-42', actor => 'billing')"), true);
await until("SELECT status = 'cancelled' FROM towpath.runs WHERE id = 'refund-42'");
assert.equal(await one("SELECT towpath.cancel_run('refund-42')"), false);
await assert.rejects(answer(second, true), { code: "TP409" });

console.log(await one(`
  SELECT string_agg(workflow || ' ' || status || ' ' || (labels ->> 'customer'), ', ' ORDER BY r.created_at)
  FROM towpath.labels l JOIN towpath.runs r USING (tenant, id)
  WHERE tenant = 'default' AND key = 'customer' AND value = $1 AND kind = 'run'`, "42"));
await client.end();
