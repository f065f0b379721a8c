"""The comparison network."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.signal import correlate

import hqrecog
from hqrecog.api.models import calibration
from hqrecog.core.recognize.scorers.comparison import PLANES, STRIDES, forward
from tests.core.recognize.test_decision import evidence_on
from tests.drawn import BLUE, GREEN, disc, on, photo


def test_the_forward_pass_is_that_of_plain_correlations():
    layers, batch = calibration().layers, np.random.default_rng(0).normal(size=(2, 48, 48, PLANES)).astype("f")
    for values, found in zip(batch, forward(layers, batch), strict=True):
        for (kernel, bias), stride in zip(layers, STRIDES, strict=False):
            padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
            maps = [correlate(padded, each, "valid")[::stride, ::stride, 0] for each in np.moveaxis(kernel, 3, 0)]
            values = np.maximum(np.dstack(maps) + bias, 0)
        (hidden, offsets), (last, bias) = layers[-2:]
        pooled = np.append(values.mean(axis=(0, 1)), values.max(axis=(0, 1)))
        assert found == pytest.approx(np.maximum(pooled @ hidden + offsets, 0) @ last + bias, abs=1e-3)


def test_each_output_notices_its_own_kind_of_difference():
    model, board = hqrecog.train({"60": disc("60")}), Image.new("RGBA", (128, 128), BLUE)
    ImageDraw.Draw(stuck := disc("60")).rectangle((40, 92, 90, 122), GREEN)
    own, relative, defaced = (evidence_on(model, photo(x, 1)) for x in (disc("60"), disc("71"), stuck))
    assert relative["same"] < 0 < min(own["same"], defaced["same"])
    assert own["defaced"] < 0 < defaced["defaced"]
    assert evidence_on(model, on("grey", board))["object"] < own["object"] - 2
