"""Stop kv under load, and compare its report with what its clients counted."""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

FAST_CLIENTS = 8
SLOW_CLIENTS = 4
PIPELINE = 500
LOAD_S = 1.0
SLOW_READ_S = 2.5
PATIENCE_S = 30.0

INCR = b"INCR counter\r\n"
VALUE = bytes(range(256)) * (16 << 10)
LARGE_REPLY = b"$%d\r\n%b\r\n" % (len(VALUE), VALUE)


class DemoError(Exception):
    """The demo could not get as far as the comparison."""


class Client:
    """A connection that counts what it sends and keeps what it receives."""

    def __init__(self, port: int, slow: bool = False) -> None:
        self.slow = slow
        self.received = bytearray()
        self.increments_sent = 0
        self.saw_eof = False
        self.sock = socket.socket()
        if slow:
            self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 << 10)
        self.sock.settimeout(PATIENCE_S)
        self.sock.connect(("127.0.0.1", port))

    def read(self) -> bytes:
        data = self.sock.recv(32 << 10)
        self.received += data
        self.saw_eof = not data
        return data

    def increment(self, count: int) -> None:
        self.sock.sendall(INCR * count)
        self.increments_sent += count

    def ask_once(self, command: bytes) -> bytes:
        with self.sock:
            self.sock.sendall(command)
            self.sock.shutdown(socket.SHUT_WR)
            while self.read():
                pass
        return bytes(self.received)

    def pipeline(self) -> None:
        """Keep a window of commands unanswered, so that the signal always meets some."""
        self.increment(PIPELINE)
        while data := self.read():
            self.increment(data.count(b"\n"))

    def dawdle(self) -> None:
        """Keep talking: a server that closes too early answers with a reset, and loses data."""
        self.sock.sendall(b"GET large\r\n")
        began = time.monotonic()
        while self.read():
            due = began + SLOW_READ_S * len(self.received) / len(LARGE_REPLY)
            time.sleep(max(0.0, due - time.monotonic()))
            self.increment(1)

    def run(self) -> None:
        with self.sock:
            try:
                if self.slow:
                    self.dawdle()
                else:
                    self.pipeline()
            except OSError as error:
                print(f"A client lost its connection: {error}")

    def increments_answered(self) -> int:
        return self.received.count(b"\r\n", len(LARGE_REPLY) if self.slow else 0)


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        line = process.stdout.readline() if process.stdout else ""
        if not line.startswith("listening on "):
            raise DemoError(f"kv did not start:\n{self.log()}")
        self.port = int(line.rpartition(":")[2])

    def log(self) -> str:
        """Wait for the end, and return what it wrote to stderr."""
        return self.process.communicate(timeout=PATIENCE_S)[1].rstrip()


@contextmanager
def serving(kv: Path, snapshot: Path) -> Iterator[Server]:
    with subprocess.Popen(
        [kv.absolute(), "127.0.0.1:0", "--snapshot", snapshot],
        env={"LULL_WORKERS": "4", **os.environ, "LULL_LOG": "info"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def load_and_stop(server: Server) -> list[Client]:
    writer = Client(server.port)
    if writer.ask_once(b"*3\r\n$3\r\nSET\r\n$5\r\nlarge\r\n" + LARGE_REPLY) != b"+OK\r\n":
        raise DemoError("kv did not store the large value")
    fast = [Client(server.port) for _ in range(FAST_CLIENTS)]
    slow = [Client(server.port, slow=True) for _ in range(SLOW_CLIENTS)]
    print(
        f"kv is serving {len(fast)} clients that pipeline INCR, and {len(slow)} that read "
        f"{len(VALUE) >> 20} MiB slowly while they keep talking."
    )
    with ThreadPoolExecutor(len(fast + slow)) as pool:
        runs = [pool.submit(client.run) for client in fast + slow]
        try:
            time.sleep(LOAD_S)
            while not all(c.received or run.done() for c, run in zip(fast + slow, runs)):
                time.sleep(0.01)
            owed = sum(max(0, len(LARGE_REPLY) - len(client.received)) for client in slow)
            print(f"SIGTERM, with {owed:,} bytes of those replies still unread.\n", flush=True)
        finally:
            server.process.terminate()
    for run in runs:
        run.result()
    return [writer, *fast, *slow]


def read_report(log: str) -> dict[str, int]:
    summary = re.search(r"^lull: \w+: stopped .*", log, re.MULTILINE)
    if not summary:
        raise DemoError("kv ended without a report")
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", summary[0])}


def read_counter(server: Server) -> int:
    reply = Client(server.port).ask_once(b"GET counter\r\n")
    return 0 if reply == b"$-1\r\n" else int(reply.split()[1])


def compare(report: dict[str, int], counter: int, clients: list[Client]) -> bool:
    received = sum(len(client.received) for client in clients)
    answered = sum(client.increments_answered() for client in clients[1:])
    whole = sum(client.received.startswith(LARGE_REPLY) for client in clients)
    ended = sum(client.saw_eof for client in clients)
    rows = [
        ("bytes accepted", report["accepted"], "bytes received", received),
        ("bytes delivered", report["delivered"], "bytes received", received),
        ("counter after restart", counter, "INCR replies", answered),
        ("connections", report["connections"], "ended with EOF", ended),
        ("large replies asked", SLOW_CLIENTS, "arrived intact", whole),
    ]
    print(f"{'The server':<41}The clients")
    for claim, claimed, count, counted in rows:
        sign = "==" if claimed == counted else "!="
        print(f"{claim:<22}{claimed:>13,}  {sign}  {count:<15}{counted:>13,}")
    unanswered = sum(client.increments_sent for client in clients) - answered
    print(f"\n{unanswered:,} more INCRs were sent and got no reply.")
    return all(claimed == counted for _, claimed, _, counted in rows)


def demonstrate(kv: Path, snapshot: Path) -> bool:
    with serving(kv, snapshot) as server:
        clients = load_and_stop(server)
        log = server.log()
        status = server.process.returncode
    print(f"{log}\nExit status {status}.\n")
    with serving(kv, snapshot) as server:
        counter = read_counter(server)
    return compare(read_report(log), counter, clients) and status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kv", type=Path, help="the kv example's program")
    kv = parser.parse_args().kv
    try:
        with tempfile.TemporaryDirectory(prefix="lull-demo-") as directory:
            agreed = demonstrate(kv, Path(directory, "snapshot"))
    except (DemoError, OSError, subprocess.TimeoutExpired) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    if not agreed:
        print("FAILED: the exit was not clean, or the two sides differ.")
        return 1
    print("None of them took effect, so each is safe to retry. Nothing was lost.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
