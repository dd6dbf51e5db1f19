"""Runs the kv example under the client libraries of Python and Node, with their default options."""

import os
import subprocess
import sys
from pathlib import Path

import redis
from common import PATIENCE_S, require, running

DEBIAN_MODULES = "/usr/share/nodejs"


def expect(got, wanted):
    require(got == wanted, f"Python's redis got {got!r:.200}, and not {wanted!r:.200}")


def use_channels(client):
    listener = client.pubsub()
    listener.subscribe("news")
    expect(listener.get_message(timeout=PATIENCE_S)["type"], "subscribe")
    expect(client.publish("news", "hello"), 1)
    expect(listener.get_message(timeout=PATIENCE_S)["data"], b"hello")
    listener.unsubscribe()
    expect(listener.get_message(timeout=PATIENCE_S)["type"], "unsubscribe")
    listener.close()


def use_pipelines(client):
    expect(client.pipeline(transaction=False).incr("p").incr("p").execute(), [1, 2])
    try:
        client.pipeline().incr("p").execute()
        require(False, "a transaction was not refused")
    except redis.ResponseError as error:
        require("kv has no transactions" in str(error), f"the refusal names no cause: {error}")
    expect(client.get("p"), b"2")


def drill_python(port):
    client = redis.Redis("127.0.0.1", port)
    expect(client.ping(), True)
    expect(client.echo("hi"), b"hi")
    expect(client.info()["loading"], 0)
    expect(client.config_get("appendonly"), {"appendonly": "no"})
    for value in b"", b"small", bytes(range(256)) * 4096:
        expect(client.set("k", value), True)
        expect(client.get("k"), value)
    expect([client.incr("n"), client.incr("n", 41)], [1, 42])
    expect([client.delete("k", "n", "missing"), client.get("k")], [2, None])
    use_channels(client)
    use_pipelines(client)
    print(f"kv: Python's redis {redis.__version__} works")


def drill_node(port):
    modules = os.environ.get("NODE_PATH", DEBIAN_MODULES)
    script = Path(__file__).with_name("kv.js")
    result = subprocess.run(["node", script, str(port)], env={**os.environ, "NODE_PATH": modules})
    require(result.returncode == 0, "a client for Node failed")


def main(kv):
    with running([kv, "127.0.0.1:0"]) as server:
        port = int(server.stdout.readline().rpartition(":")[2])
        drill_python(port)
        drill_node(port)
        server.terminate()
        require(server.wait(PATIENCE_S) == 0, "kv stopped unclean")


if __name__ == "__main__":
    main(*sys.argv[1:])
