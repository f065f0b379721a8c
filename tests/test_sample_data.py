"""The sample pictures are what their script draws, and they stage the paper's experiment."""

import numpy as np
import pytest
from PIL import Image

from hqrecog.io.images import read_image
from sample_data import photos, signs
from tests import oracle


def test_the_pictures_are_the_scripts(samples):
    drawn = {f"signs/{name}": signs.drawing(name) for name in signs.PICTOGRAMS} | photos.paper_photos()
    assert len({image.tobytes() for image in drawn.values()}) == 43 + 5
    assert {path.stem for path in (samples / "signs").iterdir()} == set(signs.PICTOGRAMS)
    for name, image in drawn.items():  # Pillow's versions differ a little along edges
        assert np.abs(read_image(samples / f"{name}.png") - np.array(image, int)).mean() < 0.5, name


@pytest.mark.parametrize("size", [40, 76])
@pytest.mark.parametrize("energy", [0.9, 0.999])
@pytest.mark.parametrize("lighting", [False, True])
def test_least_squares_is_fooled_and_the_robust_chain_is_not(samples, size, energy, lighting):
    def masked(path):
        with Image.open(path) as image:
            small = image.resize((size, size), Image.Resampling.BILINEAR).convert("RGB")
        return np.asarray(small)[oracle.triangle(size, size)].T

    files = sorted((samples / "signs").iterdir(), key=lambda path: path.stem != photos.LABEL)
    mean, basis, coordinates = oracle.eigenspace([masked(path) for path in files], energy)
    count = len(basis)
    if lighting:  # a gain, and an offset a channel
        basis = np.concatenate([basis, [mean], np.eye(3)[..., None] * np.full_like(mean, mean.std())])
    for name in ("p1", "p2", "p3", "p4"):
        fits = oracle.chain(basis, oracle.normalise(masked(samples / f"{name}.png")) - mean, 1e-3)
        ratios = {}  # of the distance to the true sign over that to the nearest other
        for stage, fit in fits.items():
            gain = 1 + fit.coefficients[count] if lighting else 1
            distances = np.linalg.norm(coordinates - fit.coefficients[:count] / gain, axis=1)
            ratios[stage] = distances[0] / distances[1:].min()
        assert ratios["GM"] < 0.75, name
        assert (ratios["Q"] > 1.3) == (name in ("p2", "p3")), name
