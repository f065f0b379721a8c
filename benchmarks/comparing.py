"""Trains the comparison network on made-up catalogues. It sees no real photo of any object."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from benchmarks.examples import CLUTTER, OTHER, SAME, STEP, examples
from hqrecog.api.models import NETWORK
from hqrecog.core.recognize.scorers.comparison import CHROMA, OUTPUTS, PLANES, STRIDES, forward

CATALOGUES, BATCHES, BATCH = 400, 26_000, 128
WIDTHS, HIDDEN = (24, 32, 48, 64, 64), 64  # of the layers; time to train and to run grows with their square
KERNELS = 4, 3, 3, 3, 3
RATE, DECAY = 4e-3, 0.05
COVERED = 0.025  # the share of an object from which a cover defaces it
UNSURE = 0.01  # the share of examples taken to be wrongly labelled, which keeps the odds finite


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        steps = zip((PLANES, *WIDTHS), WIDTHS, KERNELS, STRIDES, strict=False)
        self.convolutions = nn.ModuleList(nn.Conv2d(*step, padding=1, bias=False) for step in steps)
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, WIDTHS))
        self.hidden, self.last = nn.Linear(2 * WIDTHS[-1], HIDDEN), nn.Linear(HIDDEN, len(OUTPUTS))
        self.to(memory_format=torch.channels_last)

    def forward(self, planes):
        values = planes.permute(0, 3, 1, 2)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            values = norm(convolution(values)).relu_()
        return self.last(self.hidden(torch.cat([values.mean((2, 3)), values.amax((2, 3))], 1)).relu()).float()

    @torch.no_grad()
    def layers(self):
        """As the product takes them, with each normalisation folded into its convolution."""
        pairs = zip(self.convolutions.eval(), self.norms.eval(), strict=True)
        fused = [nn.utils.fuse_conv_bn_eval(*pair) for pair in pairs]
        found = [(x.weight.permute(2, 3, 1, 0), x.bias) for x in fused]
        found += [(x.weight.T, x.bias) for x in (self.hidden, self.last)]
        return [tuple(np.ascontiguousarray(x.detach().numpy(), np.float16) for x in layer) for layer in found]


def _varied(planes, rng):
    """Mirrored and shifted; both hues turned alike; and the photo's contrast and colours changed a little."""
    planes = planes.transpose(0, 2, 1, 3) if rng.random() < 0.15 else planes
    planes = torch.from_numpy(planes).flip(np.flatnonzero([0, *(rng.random(2) < 0.5)]).tolist())
    planes = planes.roll(rng.integers(-2, 3, 2).tolist(), (1, 2)).contiguous()
    mixing = np.eye(PLANES) * np.exp(rng.normal(0, 0.1, (len(planes), 1, PLANES)))
    for chroma, angles in zip(
        CHROMA, rng.uniform(0, 7, len(planes)) + rng.normal(0, 0.08, (2, len(planes))), strict=True
    ):
        mixing[:, chroma, chroma] @= np.transpose([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    mixing[:, 0, CHROMA[0]] = rng.normal(0, 0.04, (len(planes), 2))
    return (planes.bfloat16().flatten(1, 2) @ torch.from_numpy(STEP * mixing).bfloat16()).view(planes.shape)


def _loss(odds, kinds, covered):
    same = kinds == SAME
    counted = np.stack([kinds != CLUTTER, kinds != OTHER, same & ((covered == 0) | (covered > COVERED))], axis=1)
    wanted = UNSURE / 2 + (1 - UNSURE) * np.stack([same, same, covered > 0], axis=1)
    return functional.binary_cross_entropy_with_logits(
        odds, torch.tensor(wanted).float(), torch.tensor(counted).float()
    )


def trained(planes, kinds, covered, batches):
    torch.manual_seed(0)
    network, rng = Network(), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=batches, pct_start=0.1)
    for _ in tqdm(range(batches), "training", disable=None):
        rows = rng.integers(len(planes), size=BATCH)
        batch = _varied(planes[rows], rng)
        with torch.autocast("cpu"):
            odds = network(batch)
        optimiser.zero_grad()
        _loss(odds, kinds[rows], covered[rows]).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def write(network, planes, path):
    """The product must make of some `planes` what the network does."""
    values, layers = planes * np.float32(STEP), network.layers()
    np.testing.assert_allclose(forward(layers, values), network(torch.from_numpy(values)).detach(), atol=0.1)
    np.savez_compressed(path, *(array for layer in layers for array in layer))


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
def main(data):
    """Train on made-up objects in the streets of DATA, and write the product's weights."""
    with ProcessPoolExecutor() as pool:
        parts = tqdm(pool.map(partial(examples, data), range(CATALOGUES)), "catalogues", CATALOGUES, disable=None)
        planes, kinds, covered = map(np.concatenate, zip(*parts, strict=True))
    write(trained(planes, kinds, covered, BATCHES), planes[:BATCH], NETWORK)


if __name__ == "__main__":
    main()
