"""Child processes: pinned, bounded in time, and measured from outside."""

import ctypes
import json
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from suite.model import Contender, Failure, Sample

TIMEOUT_S = 60.0
ANY_PORT = "127.0.0.1:0"


class Process:
    def __init__(self, name: str, popen: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        self.name = name
        self.popen = popen
        self.pid = popen.pid
        self._errors = errors
        self._unread = b""

    def errors(self) -> str:
        """What it has written to standard error so far."""
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode(errors="replace").strip()

    def failure(self, what: str) -> Failure:
        return Failure(f"{self.name} {what}: {self.errors()[-1000:] or 'no message'}")

    def write_line(self, line: str) -> None:
        assert self.popen.stdin
        try:
            self.popen.stdin.write(f"{line}\n".encode())
        except BrokenPipeError:
            raise self.failure("ended") from None

    def read_line(self, timeout_s: float = TIMEOUT_S) -> str:
        assert self.popen.stdout
        deadline = time.monotonic() + timeout_s
        while b"\n" not in self._unread:
            if not select.select([self.popen.stdout], [], [],
                                 max(0, deadline - time.monotonic()))[0]:
                raise self.failure(f"gave no answer in {timeout_s:g} s")
            more = self.popen.stdout.read(65536)
            if not more:
                raise self.failure("ended")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace")

    def read_until(self, text: str) -> str:
        """Skips to the first line that holds the text, and returns what follows it there."""
        while text not in (line := self.read_line()):
            pass
        return line.partition(text)[2].strip()

    def cpu_ns(self) -> int:
        """CPU time of all its threads: exact while they sleep, up to a tick behind otherwise."""
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise self.failure("ended")
        return time.clock_gettime_ns(clock.value)

    def memory(self, key: str) -> int:
        """A size in bytes from /proc/PID/status, such as RssAnon or VmHWM."""
        for line in Path(f"/proc/{self.pid}/status").read_text().splitlines():
            if line.startswith(f"{key}:"):
                return int(line.split()[1]) * 1024
        raise self.failure("ended")


def _pinned(who: Contender, args: Sequence[str], cpus: Sequence[int]) -> list[str]:
    """The child also dies with the runner, however the runner ends."""
    return ["setpriv", "--pdeathsig", "KILL", "taskset", "--cpu-list", ",".join(map(str, cpus)),
            *who.command, *args]


@contextmanager
def launch(who: Contender, args: Sequence[str], cpus: Sequence[int]) -> Iterator[Process]:
    """Runs the contender's command with these arguments, and kills it on the way out."""
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
        _pinned(who, args, cpus), env={**os.environ, **who.env}, bufsize=0,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
    ) as popen:
        try:
            yield Process(who.name, popen, errors)
        finally:
            popen.kill()


@contextmanager
def serve(who: Contender, cpus: Sequence[int],
          address: str = ANY_PORT) -> Iterator[tuple[Process, str]]:
    """Starts a server, by default on a free loopback port, and gives its address."""
    with launch(who, [address, *who.args], cpus) as server:
        yield server, server.read_until("listening on ")


def run_output(who: Contender, args: Sequence[str], cpus: Sequence[int]) -> str:
    """Runs a program to its end, and returns what it printed."""
    with launch(who, args, cpus) as process:
        try:
            output = process.popen.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            raise process.failure(f"did not end in {TIMEOUT_S:g} s") from None
        if process.popen.returncode or not output.strip():
            raise process.failure(f"ended with status {process.popen.returncode}")
        return output.decode(errors="replace").strip()


def parse_sample(line: str) -> Sample:
    return {key: float(value) for key, value in json.loads(line).items()}


def run_json(who: Contender, args: Sequence[str], cpus: Sequence[int]) -> Sample:
    """Runs a program whose last line of output is a JSON object of numbers."""
    return parse_sample(run_output(who, args, cpus).splitlines()[-1])
