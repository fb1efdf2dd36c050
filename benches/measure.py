"""Times a suite on each of its engines, and checks that their answers agree."""

import re
import statistics
import sys
from collections import defaultdict

from answers import difference
from remote import Failure, Remote

# An engine's timed runs of a query end once they have taken this long, so that a slow one costs a single run.
MOST_MILLIS = 2000
MOST_PROFILES = 3


def share(profiles, label, on_one_thread):
    return statistics.median(float((re.search(rf"[\d.]+(?=% {label})", profile) or [on_one_thread])[0]) / 100 for profile in profiles)


class Measurement:
    def __init__(self, suite, names, directory, options):
        self.suite, self.options, self.runs = suite, options, min(options.runs, suite.most_runs)
        contenders = suite.contenders(options.threads, options.peers)
        self.labels = [label for label, *_ in contenders]
        # By query and engine: the median time or a word for the failure, the fastest of several ways, the size of a file.
        self.outcomes, self.ways, self.megabytes = {name: {} for name in names}, defaultdict(dict), defaultdict(dict)
        # By query: our serial and lock-held shares, our least time, and the first answer, or DuckDB's.
        self.serial, self.held, self.floors, self.references = {}, {}, {}, {}
        self.peaks = {}
        timeout = options.timeout if suite.may_fail else None
        # Engines take turns by query, so that the machine's moods hit all alike, unless their tables do not fit its memory together.
        for group in [[one] for one in contenders] if suite.runs_alone else [contenders]:
            engines = {}
            try:
                for label, kind, variant, threads in group:
                    engines[label] = Remote(timeout, kind, variant, directory, threads)
                for name in names:
                    self.take_turns(name, engines)
                self.peaks |= {label: engine.ask("peak") for label, engine in engines.items() if suite.reports_memory}
                [engine.close() for engine in engines.values()]
            finally:
                [engine.kill() for engine in engines.values()]

    def take_turns(self, name, engines):
        suite, answers = self.suite, {}
        if self.options.explain and "pipewright" in engines:
            print(f"{name}: {engines['pipewright'].ask('explain', name)}", file=sys.stderr)
        for label, engine in engines.items():
            try:
                answers[label] = self.turn(name, label, engine)
            except Failure as failure:
                self.fail(name, label, *failure.args, is_fatal=label == "duckdb")
        for label, answer in answers.items():
            if answer is not None:
                expected = self.references.setdefault(name, answers.get("duckdb", answer))
                if rows := difference(answer, expected, suite.our_slack if label == "pipewright" else suite.slack):
                    self.fail(name, label, "differs", rows)

    def fail(self, name, label, word, reason, is_fatal=False):
        self.outcomes[name][label], message = word, f"{self.suite.title}, {name}: {label}: {word}: {reason}"
        if is_fatal or not self.suite.may_fail:
            raise Failure(word, message)
        print(message, file=sys.stderr)

    def turn(self, name, label, engine):
        """Gives the answer, or `None` if the engine passed a cap of its own."""
        if way := engine.ask("warm", name):
            self.ways[name][label] = way
        if (millis := self.median(name, engine)) is None:
            return None
        self.outcomes[name][label] = millis
        if label == "pipewright":
            self.study(name, engine)
        answer = engine.ask("answer", name)
        if self.suite.result == "file":
            self.megabytes[name][label] = engine.ask("megabytes", name)
        # So that its result takes no memory, and its file no writing to the disk, in the others' turns.
        engine.ask("clear")
        return answer

    def median(self, name, engine):
        # An engine's runs follow each other at once. A virtual machine takes back memory that has been free for some
        # seconds, so one that waited for a slow peer would not be warm.
        times = []
        while len(times) < self.runs and sum(times) < MOST_MILLIS:
            if (millis := engine.ask("run", name)) is None:
                return None
            times.append(millis)
        return statistics.median(times)

    def study(self, name, ours):
        """Finds our serial share and our floor, right after the timed runs."""
        if name not in self.suite.unprofiled:
            profiles = [ours.ask("profile", name) for _ in range(min(self.runs, MOST_PROFILES))]
            self.serial[name], self.held[name] = share(profiles, "serial", 100), share(profiles, "under locks", 0)
            print(f"{name}: {profiles[-1]}" if self.options.profile else "", end="", file=sys.stderr)
        elif not self.suite.waits:
            self.serial[name] = ours.ask("serial") if self.options.threads > 1 else 1
        if jobs := self.suite.floor_jobs(name):
            self.floors[name] = sum(min(ours.ask("run", job) for _ in range(self.runs)) for job in jobs)
