"""PyTorch's side of scripts/compare-training. It does the work of StepTimer.java.

Usage, with WEFT_RANK set: ddp_step_timer.py STORE_FILE LAYERS WIDTH BATCH
"""

import os
import sys
import time

import torch
import torch.distributed as dist


def new_model(layers, width):
    blocks = [torch.nn.Linear(width, width)]
    for _ in range(1, layers):
        blocks += [torch.nn.ReLU(), torch.nn.Linear(width, width)]
    return torch.nn.Sequential(*blocks)


def time_step(model, optimizer, batch, width):
    data = torch.randn(batch, width)
    labels = torch.randint(width, (batch,))
    start = time.perf_counter()
    torch.nn.functional.cross_entropy(model(data), labels).backward()
    optimizer.step()
    # As in DJL the gradients keep their memory, which spares DDP a copy into its buckets.
    optimizer.zero_grad(set_to_none=False)
    return time.perf_counter() - start


def main():
    layers, width, batch = map(int, sys.argv[2:])
    rank = int(os.environ["WEFT_RANK"])
    dist.init_process_group("gloo", store=dist.FileStore(sys.argv[1], 2), rank=rank, world_size=2)
    models = {
        "local": new_model(layers, width),
        "parallel": torch.nn.parallel.DistributedDataParallel(
            new_model(layers, width), gradient_as_bucket_view=True
        ),
    }
    optimizers = {kind: torch.optim.Adam(model.parameters()) for kind, model in models.items()}
    for line in sys.stdin:
        kind = line.strip()
        print("seconds", time_step(models[kind], optimizers[kind], batch, width), flush=True)
    for weights in models["parallel"].parameters():
        first = weights.detach().clone()
        dist.broadcast(first, 0)
        if not torch.equal(first, weights):
            sys.exit("the replicas differ")
    dist.destroy_process_group()


main()
