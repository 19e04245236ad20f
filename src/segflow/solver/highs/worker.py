"""Solve a large program in a process of its own, which can be ended at any moment.

HiGHS does not look at its clock or at an interrupt during parts of presolve and of branch and bound. On a large model
those parts can take minutes, and a thread cannot be ended from outside.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import IO, Any

from segflow.errors import SegflowError, SolverError
from segflow.solver.stats import Tracker

_START = b"segflow worker\n"  # what comes before this line is whatever Python printed as it started
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.5  # after the deadline, for HiGHS to stop by itself and send its last bound


class _Message(Enum):
    LOG = auto()
    REPORT = auto()
    RESULT = auto()
    ERROR = auto()
    LOST = auto()


def run_in_worker[Result](task: Callable[[Tracker], Result], tracker: Tracker) -> Result:
    """Return ``task(tracker)`` from a new process. Its log and its reports reach ``tracker`` as they come."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    messages: queue.SimpleQueue[tuple[_Message, Any]] = queue.SimpleQueue()
    # In a session of its own, the worker does not get the terminal's Ctrl-C. This process does, and ends it.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
    ) as process:
        request = pickle.dumps((task, tracker.without_listeners()))
        relay = threading.Thread(target=_relay, args=(process, request, messages), daemon=True)
        try:
            relay.start()
            return _await_result(messages, tracker)
        finally:
            process.kill()
            if relay.is_alive():  # Ctrl-C may have come before it started
                relay.join()
            with suppress(BrokenPipeError):  # the worker may have been ended before it had read its request
                process.stdin.close()  # type: ignore[union-attr]


def serve() -> None:
    """Run one task as the worker: read it from standard input, and write messages to standard output."""
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing else can write into the channel
    channel.write(b"\n" + _START)
    task, tracker = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    tracker.log = lambda text: _send(channel, _Message.LOG, text)
    tracker.report = lambda value: _send(channel, _Message.REPORT, value)
    try:
        kind, value = _Message.RESULT, task(tracker)
    except (SegflowError, MemoryError) as error:
        kind, value = _Message.ERROR, error
    _send(channel, kind, (value, tracker.without_listeners()))


def _relay(process: Any, request: bytes, messages: queue.SimpleQueue[tuple[_Message, Any]]) -> None:
    try:
        process.stdin.write(request)
        process.stdin.flush()
        for line in process.stdout:
            if line == _START:
                break
        while True:
            messages.put(pickle.load(process.stdout))
    except OSError, EOFError, ValueError, pickle.UnpicklingError:
        messages.put((_Message.LOST, None))


def _await_result(messages: queue.SimpleQueue[tuple[_Message, Any]], tracker: Tracker) -> Any:
    while True:
        try:
            kind, content = messages.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            tracker.check_deadline(grace=_GRACE_SECONDS)
            continue
        if kind is _Message.LOG:
            tracker.log(content)
        elif kind is _Message.REPORT:
            tracker.report(content)
        elif kind is _Message.LOST:
            raise SolverError("The process that ran HiGHS ended early, perhaps for lack of memory. Shrink the model.")
        else:
            value, worker_tracker = content
            tracker.take_totals(worker_tracker)
            if kind is _Message.ERROR:
                raise value
            return value


def _send(channel: IO[bytes], kind: _Message, content: Any) -> None:
    pickle.dump((kind, content), channel)
    channel.flush()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns only when the parent's end of the pipe is closed
    os._exit(1)
