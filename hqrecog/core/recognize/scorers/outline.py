"""Whether the photo has edges, of either sign, along the drawing's outline."""

import numpy as np

from hqrecog.core.imaging.edges import unsigned
from hqrecog.core.recognize.closeup import BORDER, CloseUp
from hqrecog.core.recognize.evidence import Evidence


def outline(view: CloseUp) -> Evidence:
    expected = np.stack([view.grid.outline(image, BORDER) for image in view.pairs.image.tolist()])
    return {"outline": np.einsum("kcyx,kcyx->k", unsigned(view.rigid_fields), expected)}
