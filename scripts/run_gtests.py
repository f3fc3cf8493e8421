"""Runs GoogleTest programs so that a test that hangs or crashes costs that test alone.

A process runs many tests, because starting CUDA takes longer than most of them. After a failure
the rest get a new process, since a fault in a kernel spoils every later call.
"""

import argparse
import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

EVENT = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] ([^\s,]+)")

# For each process, a function that kills it.
running: set[Callable[[], None]] = set()


def list_tests(program: str, pattern: str) -> list[str]:
    command = [program, "--gtest_list_tests", f"--gtest_filter={pattern}"]
    names, suite = [], ""
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.startswith("  "):
            names.append(suite + line.split()[0])
        elif line:
            suite = line.split()[0]
    return names


def run_until_failure(command: list[str], names: list[str], seconds: float) -> dict[str, str]:
    """The verdicts of the tests that one process got to, which are at least one."""
    process = subprocess.Popen(
        [*command, "--gtest_fail_fast", "--gtest_filter=" + ":".join(names)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def start_timer() -> threading.Timer:
        timer = threading.Timer(seconds, kill)
        timer.start()
        return timer

    running.add(kill)
    verdicts: dict[str, str] = {}
    timer = start_timer()
    for line in process.stdout or ():
        if "FAILED" in verdicts.values():
            continue  # the program now reports the rest as skipped
        print(line, end="", flush=True)
        event = EVENT.search(line)
        if event and (event[1] == "RUN" or verdicts.get(event[2]) == "RUN"):
            verdicts[event[2]] = event[1]
            timer.cancel()
            timer = start_timer()
    status = process.wait()
    timer.cancel()
    running.discard(kill)
    verdicts = {name: "FAILED" if v == "RUN" else v for name, v in verdicts.items()}
    if not verdicts:
        return dict.fromkeys(names, "FAILED")
    if status != 0 and "FAILED" not in verdicts.values():
        verdicts[f"the exit status of {shlex.join(command)}"] = "FAILED"
    return verdicts


def run_all(command: list[str], names: list[str], seconds: float) -> dict[str, str]:
    verdicts: dict[str, str] = {}
    while left := [name for name in names if name not in verdicts]:
        verdicts |= run_until_failure(command, left, seconds)
    return verdicts


def stop(number: int, frame: object) -> None:
    """Leaves no test on the card when the whole run is out of time."""
    for kill in list(running):
        kill()
    os._exit(128 + number)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="+", metavar="PROGRAM[=FILTER]")
    parser.add_argument("--seconds", type=float, required=True, help="the limit for one test")
    parser.add_argument("--jobs", type=int, default=1, help="processes at a time")
    parser.add_argument("--under", default="", help="a command to run the programs under")
    arguments = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)

    verdicts: dict[str, str] = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        shards = []
        for run in arguments.run:
            program, _, pattern = run.partition("=")
            command = [*shlex.split(arguments.under), program]
            names = list_tests(program, pattern or "*")
            shards += [
                pool.submit(run_all, command, names[first :: arguments.jobs], arguments.seconds)
                for first in range(arguments.jobs)
            ]
        for shard in shards:
            verdicts |= shard.result()
    for name in [name for name, verdict in verdicts.items() if verdict == "FAILED"]:
        print("failed, crashed or hung:", name)
    counts = Counter(verdicts.values())
    print(f"{counts['OK']} passed, {counts['SKIPPED']} skipped, {counts['FAILED']} failed")
    return int(counts["FAILED"] > 0 or not verdicts)


if __name__ == "__main__":
    sys.exit(main())
