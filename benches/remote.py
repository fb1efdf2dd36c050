"""An engine in a process of its own, which has its own memory and threads."""

import atexit
import contextlib
import multiprocessing
import os
import signal
import time

from answers import digest
from engines import ENGINES, peak_megabytes

MOST_MEGABYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20 / 2


class Failure(Exception):
    """A word for the table, and the reason."""


def serve(connection, kind, suite, directory, threads):
    # So that the programs which the engine starts can be ended with it.
    os.setsid()
    engine = ENGINES[kind](suite, directory, threads)
    connection.send(None)
    while request := connection.recv():
        verb, name = request
        try:
            reply = getattr(engine, verb)(name)
            if verb == "answer":
                reply = digest(reply, name in suite.ordered, suite.is_in_cents) if suite.is_large else suite.arranged(name, reply)
                reply = [[str(cell) for cell in row] for row in reply]
        except Exception as error:
            if not suite.may_fail:
                raise
            reply = Failure("fails", str(error).partition("\n")[0][:200])
        connection.send(reply)
    engine.close()


class Remote:
    """With a timeout, it ends an engine that takes too long or half of the memory, and starts another when next asked."""

    def __init__(self, timeout, *arguments):
        self.timeout, self.arguments = timeout, arguments
        self.start()

    def start(self):
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, *self.arguments), daemon=True)
        self.process.start()
        atexit.register(self.kill)
        theirs.close()
        self.receive()

    def ask(self, verb, name=None):
        if not self.process:
            self.start()
        self.connection.send((verb, name))
        try:
            reply = self.wait()
        except Failure:
            self.kill()
            raise
        if isinstance(reply, Failure):
            raise reply
        return reply

    def wait(self):
        start = time.monotonic()
        while self.timeout and not self.connection.poll(0.2):
            if time.monotonic() - start > self.timeout:
                raise Failure("timeout", f"after {self.timeout:g} s")
            if (peak_megabytes(self.process.pid) or 0) > MOST_MEGABYTES:
                raise Failure("memory", f"over {MOST_MEGABYTES:.0f} MB")
        return self.receive()

    def receive(self):
        try:
            return self.connection.recv()
        except EOFError:
            raise Failure("fails", "its process ended") from None

    def kill(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None

    def close(self):
        if self.process:
            self.connection.send(None)
            self.process.join()
            self.process = None
