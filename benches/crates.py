"""Crates of one program each, for the benchmarks of builds."""

import json
import resource

from engines import ROOT

PIPEWRIGHT = f"pipewright = {{ path = {json.dumps(str(ROOT / 'runtime'))} }}"


def create(directory, name, dependency):
    (directory / "src").mkdir(parents=True, exist_ok=True)
    (directory / "Cargo.toml").write_text(f'[package]\nname = "{name}"\nedition = "2024"\n[dependencies]\n{dependency}\n[workspace]\n')


def children_seconds():
    """The CPU time of the child processes so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
