"""Runs the rounds of scripts/compare-training, inside a network namespace of its own."""

import argparse
import contextlib
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LAYERS = 6
WIDTH = 2048
WARM_STEPS = 8
LIBRARIES = ("Weft with DJL", "PyTorch DDP")
# A kind of step: the ranks that make it at once, and whether they communicate.
STEPS = {"alone": (1, "local"), "side by side": (2, "local"), "two ranks": (2, "parallel")}
# A case: its title, and the most that Weft's communication may add for each second of DDP's.
CASES = {"host": ("One host", 1 / 3), "link": ("Two hosts at 1 Gbit/s", 1)}


def positive(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def parse():
    parser = argparse.ArgumentParser(
        prog="scripts/compare-training",
        description="Times a training step under Weft with DJL, and under PyTorch DDP on Gloo. "
        "GLOO_PYTHON names a Python with PyTorch. The status is 1 if Weft misses a target.",
    )
    parser.add_argument("case", nargs="?", choices=CASES, help="one case; the default is both")
    parser.add_argument("--rounds", type=positive, default=21, help="timed steps of each kind (21)")
    parser.add_argument("--batch", type=positive, default=32, help="examples for each rank (32)")
    return parser.parse_args()


def run(*command):
    subprocess.run(command, check=True)


def start(stack, command, **options):
    """Starts a process that talks in lines, and ends when its input does."""
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, **options
    )
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def make_link(stack):
    """Makes two namespaces with a shaped cable, and returns the prefix that enters each."""
    holders = [start(stack, ["unshare", "--net", "sh", "-c", "echo; read _"]) for _ in range(2)]
    for holder in holders:
        holder.stdout.readline()
    ends = [["name", "cable", "netns", str(holder.pid)] for holder in holders]
    run("ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1])
    prefixes = [["nsenter", "--net", "--target", str(holder.pid)] for holder in holders]
    for rank, inside in enumerate(prefixes):
        run(*inside, "ip", "address", "add", f"10.0.0.{rank + 1}/24", "dev", "cable")
        run(*inside, "ip", "link", "set", "cable", "up")
        run(*inside, "ip", "link", "set", "lo", "up")
        run(*inside, *"tc qdisc add dev cable root tbf rate 1gbit burst 256kb latency 20ms".split())
    return prefixes


class Job:
    """Two ranks of one library, each bound to a core. They sleep until they are told to step."""

    def __init__(self, stack, command, prefixes):
        self.log = stack.enter_context(tempfile.TemporaryFile("w+"))
        linked = bool(prefixes[0])
        variables = {k: v for k, v in os.environ.items() if not k.startswith("WEFT_")} | {
            "WEFT_WORLD_SIZE": "2",
            "WEFT_COORDINATOR": ("10.0.0.1" if linked else "127.0.0.1") + ":29400",
            "WEFT_TOKEN": secrets.token_hex(24),
            "GLOO_SOCKET_IFNAME": "cable" if linked else "lo",
            "OMP_NUM_THREADS": "1",
            "OPT_OUT_TRACKING": "true",
        }
        self.ranks = []
        for rank, core in enumerate(sorted(os.sched_getaffinity(0))[:2]):
            own = {"WEFT_RANK": str(rank), "WEFT_HOST_ID": f"host{rank if linked else 0}"}
            bound = [*prefixes[rank], "taskset", "-c", str(core), *command]
            self.ranks.append(start(stack, bound, env=variables | own, stderr=self.log))

    def step(self, count, kind):
        """The seconds of the slowest rank."""
        try:
            for rank in self.ranks[:count]:
                print(kind, file=rank.stdin)
        except BrokenPipeError:
            self.fail()
        return max(self.seconds(rank) for rank in self.ranks[:count])

    def seconds(self, rank):
        # Gloo prints messages of its own among the results.
        for line in rank.stdout:
            if line.startswith("seconds "):
                return float(line.split()[1])
        self.fail()

    def finish(self):
        for rank in self.ranks:
            rank.stdin.close()
        if any(rank.wait() for rank in self.ranks):
            self.fail()

    def fail(self):
        self.log.seek(0)
        print(self.log.read() + "compare-training: a rank failed", file=sys.stderr)
        sys.exit(2)


def measure(case, options):
    """The seconds of each round, by library and kind of step."""
    model = [str(LAYERS), str(WIDTH), str(options.batch)]
    java = (
        "java --add-modules=jdk.incubator.vector --enable-native-access=ALL-UNNAMED "
        "-Dai.djl.offline=true dev.weft.examples.djl.StepTimer"
    ).split()
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(tempfile.TemporaryDirectory()) + "/store"
        python = [sys.executable, str(Path(__file__).with_name("ddp_step_timer.py")), store]
        prefixes = make_link(stack) if case == "link" else [[], []]
        jobs = {name: Job(stack, c + model, prefixes) for name, c in zip(LIBRARIES, (java, python))}
        times = {(library, step): [] for library in LIBRARIES for step in STEPS}
        for job in jobs.values():
            for step in ["side by side"] * 2 + ["two ranks"] * WARM_STEPS:
                job.step(*STEPS[step])
        for turn in range(options.rounds):
            for library, step in list(times)[:: 1 if turn % 2 else -1]:
                times[library, step].append(jobs[library].step(*STEPS[step]))
        for job in jobs.values():
            job.finish()
    return times


def report(case, times):
    """Prints a case's table, and returns whether Weft met its target."""
    title, target = CASES[case]
    print(f"\n{title:<24}" + "".join(f"{name:>14}" for name in (*STEPS, "added", "spread")))
    added = []
    for library in LIBRARIES:
        pairs = zip(times[library, "two ranks"], times[library, "side by side"])
        gaps = sorted(together - apart for together, apart in pairs)
        added.append(statistics.median(gaps))
        row = [statistics.median(times[library, step]) for step in STEPS]
        row += [added[-1], (gaps[len(gaps) * 3 // 4] - gaps[len(gaps) // 4]) / 2]
        print(f"{library:<24}" + "".join(f"{seconds * 1000:>14.1f}" for seconds in row))
    met = added[0] <= target * added[1]
    print(
        f"Communication adds {added[0] / added[1]:.2f} times as much under Weft as under DDP. "
        f"The target of at most {target:.2f} is {'met' if met else 'missed'}.",
        flush=True,
    )
    return met


def main():
    options = parse()
    run("ip", "link", "set", "lo", "up")
    megabytes = LAYERS * (WIDTH + 1) * WIDTH * 4 / 1e6
    print(
        f"{LAYERS} layers of {WIDTH} units, {megabytes:.0f} MB of gradients, Adam, "
        f"{options.batch} examples a rank. Medians of {options.rounds} steps, in ms.",
        flush=True,
    )
    cases = [options.case] if options.case else CASES
    sys.exit(0 if all([report(case, measure(case, options)) for case in cases]) else 1)


main()
