"""What a competent user would try instead, trained on the same drawings, on one thread.

    python -m benchmarks.peers eigenfaces|template|hog|cnn|detector TEMPLATES_DIR TABLE

prints a CSV of path and label (and the box, for the detector), and the training seconds on standard error.
Pixels are RGB uint8 (H, W, 3), and boxes are x1, y1, x2, y2 with x2 and y2 exclusive.
"""

import argparse
import csv
import sys
import time
from itertools import starmap
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

SIDE = 48
CORNERS = ("x1", "y1", "x2", "y2")
cv2.setNumThreads(1)


def read_photo(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def read_drawings(folder):
    """RGBA drawings by label, without their empty margins."""
    drawings = {}
    for path in sorted(Path(folder).glob("*.png")):
        with Image.open(path) as image:
            rgba = np.asarray(image.convert("RGBA"))
        x, y, width, height = cv2.boundingRect((rgba[..., 3] > 127).astype(np.uint8))
        drawings[path.stem] = rgba[y : y + height, x : x + width]
    return drawings


def resize(pixels, width=SIDE, height=SIDE):
    shrinking = pixels.shape[1] > width
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def crop(pixels, box, margin=0):
    """The box at SIDE × SIDE, with `margin` more of those pixels all round. No box means the whole image."""
    x1, y1, x2, y2 = box or (0, 0, pixels.shape[1], pixels.shape[0])
    grow = 1 + 2 * margin / SIDE
    size = round((x2 - x1) * grow), round((y2 - y1) * grow)
    patch = cv2.getRectSubPix(np.ascontiguousarray(pixels), size, ((x1 + x2 - 1) / 2, (y1 + y2 - 1) / 2))
    return resize(patch, SIDE + 2 * margin, SIDE + 2 * margin)


def over(rgba, ground):
    alpha = rgba[..., 3:] / 255
    return (rgba[..., :3] * alpha + ground * (1 - alpha)).astype(np.uint8)


def masked_template(rgba, width=SIDE, height=SIDE):
    small = resize(rgba, width, height)
    return np.ascontiguousarray(small[..., :3]), (small[..., 3] > 250).astype(np.uint8)


def correlate(pixels, template, mask):
    scores = cv2.matchTemplate(pixels, template, cv2.TM_CCOEFF_NORMED, mask=mask)
    return np.where(np.abs(scores) <= 1.001, scores, -1)  # flat windows divide by zero


class EigenFaces:
    """OpenCV's EigenFaceRecognizer on equalised grey, with every component."""

    def __init__(self, drawings):
        self.labels = list(drawings)
        self.model = cv2.face.EigenFaceRecognizer_create()
        images = [self._equalised(over(resize(rgba), 128)) for rgba in drawings.values()]
        self.model.train(images, np.arange(len(images), dtype=np.int32))

    @staticmethod
    def _equalised(pixels):
        return cv2.equalizeHist(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))

    def predict(self, pixels, box=None):
        return self.labels[self.model.predict(self._equalised(crop(pixels, box)))[0]]


class TemplateMatcher:
    """OpenCV's masked matchTemplate, with TM_CCOEFF_NORMED."""

    SHIFT = 4  # pixels searched each way

    def __init__(self, drawings):
        self.templates = {label: masked_template(rgba) for label, rgba in drawings.items()}

    def predict(self, pixels, box=None):
        window = crop(pixels, box, self.SHIFT)
        return max(self.templates, key=lambda label: correlate(window, *self.templates[label]).max())


class HogLda:
    """scikit-image's HOG and scikit-learn's shrunk LDA, trained on distorted copies of each drawing."""

    COPIES = 200

    def __init__(self, drawings):
        from skimage.feature import hog  # imported here, so that the other peers are not charged for them
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from threadpoolctl import threadpool_limits

        self.features = lambda pixels: hog(
            cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), pixels_per_cell=(6, 6), cells_per_block=(2, 2)
        )
        rng = np.random.default_rng(0)
        small = [resize(rgba) for rgba in drawings.values()]
        rows = [self.features(self._distorted(rgba, rng)) for rgba in small for _ in range(self.COPIES)]
        self.model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
        with threadpool_limits(1):
            self.model.fit(rows, np.repeat(list(drawings), self.COPIES))

    @staticmethod
    def _distorted(rgba, rng):
        """The drawing a little out of place on a blotchy ground, blurred, dimmed and noisy."""
        warp = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, rng.normal(0, 4), rng.uniform(0.88, 1.1))
        warp[:, 2] += rng.normal(0, 1.5, 2)
        ground = resize(rng.uniform(0, 255, (rng.integers(2, 9), rng.integers(2, 9), 3)))
        copy = over(cv2.warpAffine(rgba, warp, (SIDE, SIDE)), ground)
        copy = cv2.GaussianBlur(copy, (0, 0), rng.uniform(0.4, 1.6)) * rng.uniform(0.2, 1.1)
        return (copy + rng.normal(0, rng.uniform(0, 3), copy.shape)).clip(0, 255).astype(np.uint8)

    def predict(self, pixels, box=None):
        return str(self.model.predict([self.features(crop(pixels, box))])[0])


class TemplateDetector:
    """Masked matchTemplate over a pyramid, coarse to fine.

    Sweeping every drawing at full size would take minutes a scene. So drawings that look alike when small are swept as
    their mean, and the best peaks are then matched against every drawing of that group.
    """

    SMALLEST = 20  # pixels across a sign
    COARSE = 12  # pixels across a swept template: fewer is faster, and gives more false peaks
    STEP = 1.2  # between pyramid levels: larger is faster, and misses sizes in between
    ALIKE = 0.75  # correlation that joins a group: lower gives fewer sweeps, with vaguer templates
    PEAK = 0.55  # correlation that earns a closer look
    PEAKS = 60  # closer looks a scene
    ACCEPT = 0.75  # correlation that is reported: trades recall for precision
    OVERLAP = 0.3  # intersection over union at which the weaker box is dropped

    def __init__(self, drawings):
        self.fine = TemplateMatcher(drawings).templates
        groups = []
        for label, rgba in drawings.items():
            small = resize(rgba, self.COARSE, self.COARSE)
            group = next((group for group in groups if self._alike(small, next(iter(group.values())))), None)
            if group is None:
                groups.append(group := {})
            group[label] = small
        means = [np.mean(list(group.values()), axis=0).astype(np.uint8) for group in groups]
        self.groups = [
            (list(group), *masked_template(mean, self.COARSE, self.COARSE))
            for group, mean in zip(groups, means, strict=True)
        ]

    def _alike(self, one, other):
        return cv2.matchTemplate(over(one, 128), over(other, 128), cv2.TM_CCOEFF_NORMED).item() > self.ALIKE

    def detect(self, pixels):
        """The label, box and correlation of each sign found."""
        matches = [self._refine(pixels, labels, box) for labels, box, _ in self._peaks(pixels)]
        return self._strongest(matches, self.ACCEPT, self.OVERLAP)

    def _peaks(self, pixels):
        height, width = pixels.shape[:2]
        peaks, size, level = [], self.SMALLEST, pixels
        while size <= min(height, width):
            zoom = size / self.COARSE
            level = resize(level, round(width / zoom), round(height / zoom))
            for labels, template, mask in self.groups:
                scores = correlate(level, template, mask)
                for y, x in np.argwhere((scores > self.PEAK) & (scores == cv2.dilate(scores, None))):
                    peaks.append((labels, (x * zoom, y * zoom, x * zoom + size, y * zoom + size), float(scores[y, x])))
            size *= self.STEP
        return self._strongest(peaks, self.PEAK, 0.6)[: self.PEAKS]

    def _refine(self, pixels, labels, box):
        matches, shift = [], TemplateMatcher.SHIFT
        centre = np.add(box[:2], box[2:]) / 2
        for size in (box[2] - box[0]) * self.STEP ** np.array([-0.5, 0, 0.5]):
            corners = np.r_[centre - size / 2, centre + size / 2]
            window = crop(pixels, corners.tolist(), shift)
            for label in labels:
                _, score, _, place = cv2.minMaxLoc(correlate(window, *self.fine[label]))
                moved = corners + (np.tile(place, 2) - shift) * size / SIDE
                matches.append((label, tuple(round(value) for value in moved), score))
        return max(matches, key=lambda match: match[2])

    @staticmethod
    def _strongest(found, threshold, overlap):
        """Non-maximum suppression of (anything, box, score), best first."""
        rectangles = [(x1, y1, x2 - x1, y2 - y1) for _, (x1, y1, x2, y2), _ in found]
        return [found[i] for i in cv2.dnn.NMSBoxes(rectangles, [score for *_, score in found], threshold, overlap)]

    def predict(self, pixels, box=None):
        """The label of the best sign in the box, or None."""
        found = self.detect(pixels[box[1] : box[3], box[0] : box[2]] if box else pixels)
        return found[0][0] if found else None


def small_cnn(drawings, rotate=False):
    from benchmarks.network import SmallCnn  # torch takes a second to load

    return SmallCnn(drawings, rotate)


PEERS = {
    "eigenfaces": EigenFaces,
    "template": TemplateMatcher,
    "hog": HogLda,
    "cnn": small_cnn,
    "detector": TemplateDetector,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=PEERS)
    parser.add_argument("templates", type=Path)
    parser.add_argument("table", type=Path)
    args = parser.parse_args()
    start = time.perf_counter()
    peer = PEERS[args.name](read_drawings(args.templates))
    print(f"training seconds: {time.perf_counter() - start:.3f}", file=sys.stderr)
    rows = list(csv.DictReader(args.table.read_text().splitlines()))
    out = csv.writer(sys.stdout, lineterminator="\n")
    if args.name == "detector":
        out.writerow(["path", "label", *CORNERS])
        for path in dict.fromkeys(row["path"] for row in rows):
            out.writerows([path, label, *box] for label, box, _ in peer.detect(read_photo(args.table.parent / path)))
    else:
        out.writerow(["path", "label"])
        boxes = ([int(row[corner]) for corner in CORNERS] if row.get("x1") else None for row in rows)
        inputs = zip((read_photo(args.table.parent / row["path"]) for row in rows), boxes, strict=True)
        labels = peer.predict_many(inputs) if args.name == "cnn" else starmap(peer.predict, inputs)
        out.writerows(zip((row["path"] for row in rows), labels, strict=True))


if __name__ == "__main__":
    main()
