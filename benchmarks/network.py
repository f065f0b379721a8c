"""The nearest rival in accuracy: a small CNN, trained on distorted copies of the same drawings, on one thread."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers import crop, resize

SIDE, BATCHES, BATCH = 32, 2500, 128
torch.set_num_threads(1)


def _uniform(low, high, *shape):
    return torch.empty(BATCH, *shape).uniform_(low, high)


def _standardised(images):
    images = (images + 0.01).sqrt()
    return (images - images.mean((1, 2, 3), keepdim=True)) / (images.std((1, 2, 3), keepdim=True) + 0.01)


def _lens(low, high):
    """Matrices that blur one axis."""
    distances = (torch.arange(SIDE)[:, None] - torch.arange(SIDE)) / _uniform(low, high, 1, 1, 1)
    return (-0.5 * distances.square().clamp(max=40)).softmax(-1)


def _smooth(cells):
    return functional.interpolate(cells, SIDE, mode="bilinear")


def _distorted(drawings, rotate, stencils):
    """Premultiplied drawings out of place, bent and covered on a blotchy ground; tinted, blurred, dimmed and noisy."""
    angle = _uniform(-np.pi, np.pi) if rotate else 0.1 * torch.randn(BATCH)
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    linear = turn * _uniform(0.9, 1.3, 1, 1) + 0.05 * torch.randn(BATCH, 2, 2)
    grid = functional.affine_grid(torch.cat([linear, 0.06 * torch.randn(BATCH, 2, 1)], 2), drawings.shape, False)
    grid += _smooth(torch.randn(BATCH, 2, 4, 4) * _uniform(0, 0.06, 1, 1, 1)).permute(0, 2, 3, 1)
    moved = functional.grid_sample(drawings, grid, align_corners=False)
    blotches = _uniform(0, 1, 1, 5, 5) * _uniform(0, 0.7, 1, 1, 1) + _uniform(0, 0.3, 3, 5, 5)
    images = moved[:, :3] + (1 - moved[:, 3:]) * _smooth(blotches + _uniform(0, 0.4, 1, 1, 1))
    corners, cells = _uniform(-0.15, 0.85, 2, 1), torch.arange(SIDE) / SIDE
    spans = (cells > corners) & (cells < corners + _uniform(0.15, 0.6, 2, 1))
    covered = (spans[:, 0, :, None] & spans[:, 1, None])[:, None] & (_uniform(0, 1, 1, 1, 1) < 0.35)
    cover = torch.lerp(_uniform(0, 1, 3, 1, 1), _smooth(_uniform(0, 1, 3, 10, 10)), _uniform(0, 1, 1, 1, 1).round())
    images = torch.where(covered, cover, images)
    if stencils:  # half of them light on dark
        images = (_uniform(0, 1, 1, 1, 1).round() - images.clamp(max=1)).abs()
    images = torch.lerp(images.mean(1, keepdim=True), images, _uniform(0.3, 1.1, 1, 1, 1)).clamp(min=1e-3)
    gamma, lens = _uniform(0.7, 2.2, 1, 1, 1), _lens(0.3, 1.9)
    images = (lens @ images**gamma @ lens.mT) ** (1 / gamma) * _uniform(0.85, 1.15, 3, 1, 1)
    images = _lens(0.1, 1.2) @ images + _uniform(0, 0.15, 1, 1, 1)
    shade = _smooth(_uniform(0.6, 1.2, 1, 2, 2)) * _uniform(-2.3, 0.7, 1, 1, 1).exp()
    grain = _smooth(torch.randn(BATCH, 3, 16, 16)) * _uniform(0, 0.1, 1, 1, 1)
    return ((images + grain) * shade + _uniform(0, 0.008, 1, 1, 1) * torch.randn_like(images)).clamp(0, 1)


class SmallCnn:
    def __init__(self, drawings, rotate=False):
        torch.manual_seed(0)
        self.labels, layers = list(drawings), []
        for given, made in ((3, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(given, made, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(made), nn.ReLU()]
        layers += [nn.Flatten(), nn.Linear(64 * 16, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, len(drawings))]
        self.network = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        values = (rgba / np.float32(255) for rgba in drawings.values())
        small = [resize(np.dstack([x[..., :3] * x[..., 3:], x[..., 3]]), SIDE, SIDE) for x in values]
        known = torch.from_numpy(np.stack(small)).permute(0, 3, 1, 2)
        optimiser = torch.optim.AdamW(self.network.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=BATCHES)
        for _ in range(BATCHES):
            truth = torch.randint(len(known), (BATCH,))
            optimiser.zero_grad()
            copies = _distorted(known[truth], rotate, stencils=known[:, :3].max() < 0.3)
            functional.cross_entropy(self.network(_standardised(copies)), truth).backward()
            optimiser.step()
            schedule.step()
        self.network.eval()

    def predict_many(self, inputs):
        """The labels for (pixels, box) pairs."""
        crops = torch.from_numpy(np.stack([resize(crop(*each, margin=2), SIDE, SIDE) for each in inputs])).permute(
            0, 3, 1, 2
        )
        with torch.no_grad():
            scores = torch.cat([self.network(_standardised(batch / 255)) for batch in crops.split(BATCH)])
        return [self.labels[best] for best in scores.argmax(1).tolist()]
