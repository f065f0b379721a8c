"""The sample pictures are what their script draws."""

import numpy as np

from hqrecog.io.images import read_image
from sample_data import photos, signs


def test_the_pictures_are_the_scripts(samples):
    drawn = {f"signs/{name}": signs.drawing(name) for name in signs.PICTOGRAMS} | photos.paper_photos()
    assert len({image.tobytes() for image in drawn.values()}) == 43 + 5
    assert {path.stem for path in (samples / "signs").iterdir()} == set(signs.PICTOGRAMS)
    for name, image in drawn.items():  # Pillow's versions differ a little along edges
        assert np.abs(read_image(samples / f"{name}.png") - np.array(image, int)).mean() < 0.5, name
