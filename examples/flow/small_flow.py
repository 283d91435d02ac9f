"""A small normalising flow in PyTorch. It stands for your network, and knows nothing of natstim.

python small_flow.py patches.npy samples.npy
"""

import argparse
import math

import numpy as np
import torch
from torch import nn


class Coupling(nn.Module):
    """Half of the values set a scale and a shift for the other half."""

    def __init__(self, given):
        super().__init__()
        self.given, size = given, len(given)
        self.net = nn.Sequential(
            nn.Linear(2 * size, 64),
            nn.SiLU(),
            nn.Linear(64, 64),
            nn.SiLU(),
            nn.Linear(64, 2 * size),
        )
        nn.init.zeros_(self.net[-1].weight)
        nn.init.zeros_(self.net[-1].bias)

    def forward(self, values):
        """Log scales and shifts. Contrast spans decades, so the net sees values compressed."""
        seen = torch.asinh(4 * values) * self.given
        scales, shifts = self.net(torch.cat([seen, seen.abs()], dim=1)).chunk(2, dim=1)
        return 3 * torch.tanh(scales / 3) * ~self.given, shifts * ~self.given


class Flow(nn.Module):
    """Whitening, and then affine couplings onto a standard normal."""

    def __init__(self, whitener):
        super().__init__()
        self.whitener = torch.tensor(whitener, dtype=torch.float32)
        places = torch.arange(len(whitener))
        self.couplings = nn.ModuleList(
            Coupling(places // run % 2 == half) for run in (1, 2, 1) for half in (0, 1)
        )

    def log_density(self, rows):
        values = torch.tensor(rows, dtype=torch.float32) @ self.whitener
        logs = torch.linalg.slogdet(self.whitener).logabsdet
        for coupling in self.couplings:
            scales, shifts = coupling(values)
            values, logs = (values - shifts) * torch.exp(-scales), logs - scales.sum(dim=1)
        return logs - (values**2 + math.log(2 * math.pi)).sum(dim=1) / 2

    @torch.no_grad()
    def sample(self, count, rng):
        values = torch.from_numpy(rng.standard_normal((count, len(self.whitener)), np.float32))
        for coupling in reversed(self.couplings):
            scales, shifts = coupling(values)
            values = values * torch.exp(scales) + shifts
        return (values @ torch.linalg.inv(self.whitener)).numpy()


def train(rows, rng, steps):
    torch.manual_seed(int(rng.integers(2**31)))
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    flow = Flow(axes / np.sqrt(variances) @ axes.T)
    optimiser = torch.optim.Adam(flow.parameters(), 3e-3)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        optimiser.zero_grad()
        (-flow.log_density(rows[rng.integers(len(rows), size=256)]).mean()).backward()
        nn.utils.clip_grad_norm_(flow.parameters(), 10)
        optimiser.step()
    return flow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a flow on patches, and save its samples.")
    parser.add_argument("patches")
    parser.add_argument("samples")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--count", type=int, default=160_000)
    arguments = parser.parse_args()

    patches, rng = np.load(arguments.patches), np.random.default_rng(0)
    # A patch's pixels sum to 0, so the last follows from the others and has no density.
    flow = train(patches.reshape(len(patches), -1)[:, :-1], rng, arguments.steps)
    rows = flow.sample(arguments.count, rng)
    np.save(arguments.samples, np.column_stack([rows, -rows.sum(axis=1)]))
