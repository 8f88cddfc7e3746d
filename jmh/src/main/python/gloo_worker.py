"""The Gloo side of scripts/compare. It does the work of WeftWorker.java, by the same method.

Usage, under `weft run`: gloo_worker.py STORE_FOLDER WARM_MS TIMED_MS COLLECTIVE:f32:BYTES...
"""

import os
import sys
import time

import torch
import torch.distributed as dist

PERIOD = 4093
BATCH_SECONDS = 0.02
LEAST_CALLS = 7
MOST_CALLS = 200_000
RANK = int(os.environ["WEFT_RANK"])
RANKS = int(os.environ["WEFT_WORLD_SIZE"])


def tile(source, phase):
    i = torch.arange(PERIOD)
    return ((i * (2 * source + 1) + i // 16 + source + 5 * phase) % 16).float()


def repeated(pattern, count, start=0):
    return pattern.roll(-(start % PERIOD)).repeat(count // PERIOD + 1)[:count]


def combine(values, op):
    tensor = torch.tensor(values, dtype=torch.float64)
    dist.all_reduce(tensor, op)
    return tensor.tolist()


class Task:
    def __init__(self, text):
        self.collective, _, size = text.split(":")
        self.total = int(size) // 4
        self.block = self.total // RANKS
        self.phase = 0
        self.tiles = [tile(RANK, phase) for phase in (0, 1)]
        source = torch.empty(self.block if self.collective == "all-gather" else self.total)
        result = torch.empty(self.block if self.collective == "reduce-scatter" else self.total)
        self.call = {
            "all-reduce": lambda: dist.all_reduce(source),
            "all-gather": lambda: dist.all_gather_into_tensor(result, source),
            "reduce-scatter": lambda: dist.reduce_scatter_tensor(result, source),
            "broadcast": lambda: dist.broadcast(source, 0),
            "all-to-all": lambda: dist.all_to_all_single(result, source),
        }[self.collective]
        self.result = source if self.collective in ("all-reduce", "broadcast") else result
        whole = len(source) // PERIOD
        self.rows = source[: whole * PERIOD].view(whole, PERIOD)
        self.tail = source[whole * PERIOD :]

    def timed_call(self):
        self.phase ^= 1
        self.rows.copy_(self.tiles[self.phase])
        self.tail.copy_(self.tiles[self.phase][: len(self.tail)])
        dist.barrier()
        start = time.perf_counter()
        self.call()
        return time.perf_counter() - start

    def batch(self, calls):
        """Returns each call's time, and the slowest rank's seconds for the whole batch."""
        start = time.perf_counter()
        times = [self.timed_call() for _ in range(calls)]
        return times, combine(time.perf_counter() - start, dist.ReduceOp.MAX)

    def expected(self):
        tiles = [tile(source, self.phase) for source in range(RANKS)]
        if self.collective == "all-reduce":
            return repeated(sum(tiles), self.total)
        if self.collective == "broadcast":
            return repeated(tiles[0], self.total)
        if self.collective == "reduce-scatter":
            return repeated(sum(tiles), self.block, RANK * self.block)
        start = RANK * self.block if self.collective == "all-to-all" else 0
        return torch.cat([repeated(each, self.block, start) for each in tiles])


def calls_for(seconds, each, at_least):
    return max(at_least, min(MOST_CALLS, int(seconds / each)))


def measure(text, warm_seconds, timed_seconds):
    task = Task(text)
    _, each = task.batch(1)
    spent = 0
    while spent < warm_seconds:
        calls = calls_for(BATCH_SECONDS, each, 1)
        _, seconds = task.batch(calls)
        each = seconds / calls
        spent += seconds
    times, _ = task.batch(calls_for(timed_seconds, each, LEAST_CALLS))
    wrong = combine(0 if torch.equal(task.result, task.expected()) else 1, dist.ReduceOp.SUM)
    times = sorted(combine(times, dist.ReduceOp.MAX))
    if RANK == 0:
        print(f"result {text} wrong={wrong:.0f} us={times[len(times) // 2] * 1e6:.4f}", flush=True)


def main(store_folder, warm_ms, timed_ms, *tasks):
    torch.set_num_threads(1)
    store = dist.FileStore(os.path.join(store_folder, "store"), RANKS)
    dist.init_process_group("gloo", store=store, rank=RANK, world_size=RANKS)
    if RANK == 0:
        print(f"version Gloo in PyTorch {torch.__version__}", flush=True)
    for text in tasks:
        measure(text, float(warm_ms) / 1e3, float(timed_ms) / 1e3)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
