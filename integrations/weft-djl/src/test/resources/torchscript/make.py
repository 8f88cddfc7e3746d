"""Writes the TorchScript modules of the tests into the current folder. It needs PyTorch."""

import io
import zipfile

import torch
from torch import nn


def save(name, module):
    saved = io.BytesIO()
    torch.jit.save(module, saved)
    # The debugging entries hold paths of the machine that made them.
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as out:
        for entry in whole.namelist():
            if not entry.endswith(".debug_pkl"):
                out.writestr(entry, whole.read(entry))


def network(*middle):
    return nn.Sequential(nn.Linear(5, 5), nn.Tanh(), *middle, nn.Linear(5, 3))


torch.manual_seed(1)
save("normalised.pt", torch.jit.script(network(nn.BatchNorm1d(5))))
save("traced.pt", torch.jit.trace(network(nn.BatchNorm1d(5)).eval(), torch.ones(2, 5)))
tied = network(nn.Linear(5, 5), nn.Tanh())
tied[2].weight = tied[0].weight
save("tied.pt", torch.jit.script(tied))
