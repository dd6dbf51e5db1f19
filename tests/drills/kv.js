// kv.py's part for Node. Debian does not package ioredis, so that runs only if NODE_PATH has it.
"use strict";

const assert = require("node:assert/strict");
const { once } = require("node:events");

const host = "127.0.0.1";
const port = Number(process.argv[2]);

async function useKeys(client, incrBy) {
  assert.equal(await client.ping(), "PONG");
  assert.equal(await client.echo("hi"), "hi");
  assert.match(await client.info(), /loading:0/);
  for (const value of ["", "small", "large".repeat(200000)]) {
    assert.equal(await client.set("k", value), "OK");
    assert.equal(await client.get("k"), value);
  }
  assert.deepEqual(await Promise.all([client.incr("n"), incrBy("n", 41)]), [1, 42]);
  await assert.rejects(client.multi().incr("n").exec(), /kv has no transactions/);
  assert.equal(await client.get("n"), "42");
  assert.equal(await client.del(["k", "n", "missing"]), 2);
  assert.equal(await client.get("k"), null);
}

async function drillRedis({ createClient }) {
  const client = createClient({ socket: { host, port } });
  const listener = client.duplicate();
  await Promise.all([client.connect(), listener.connect()]);
  await useKeys(client, client.incrBy.bind(client));

  let hear;
  const heard = new Promise((resolve) => (hear = resolve));
  await listener.subscribe("news", hear);
  assert.equal(await client.publish("news", "hello"), 1);
  assert.equal(await heard, "hello");
  await listener.unsubscribe("news");
  await Promise.all([client.quit(), listener.quit()]);
}

async function drillIoredis(Redis) {
  const client = new Redis(port, host);
  const listener = client.duplicate();
  await useKeys(client, client.incrby.bind(client));

  const heard = once(listener, "message");
  await listener.subscribe("news");
  assert.equal(await client.publish("news", "hello"), 1);
  assert.deepEqual(await heard, ["news", "hello"]);
  await listener.unsubscribe("news");
  await Promise.all([client.quit(), listener.quit()]);
}

async function run(name, drill) {
  await drill(require(name));
  console.log(`kv: Node's ${name} ${require(`${name}/package.json`).version} works`);
}

function isInstalled(name) {
  try {
    return Boolean(require.resolve(name));
  } catch {
    return false;
  }
}

async function main() {
  await run("redis", drillRedis);
  if (isInstalled("ioredis")) await run("ioredis", drillIoredis);
  else console.log("kv: ioredis is skipped, since NODE_PATH lacks it");
}

main();
