"""Finds in the formats of maps and of other detectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hqrecog.io.files import write_atomically
from hqrecog.io.paths import mirrored
from hqrecog.io.text import printable

Record = dict[str, Any]


def feature(record: Record) -> Record:
    """A GeoJSON point."""
    place = [record["longitude"], record["latitude"]]
    geometry = None if None in place else {"type": "Point", "coordinates": place}
    return {"type": "Feature", "geometry": geometry, "properties": record}


class Coco:
    def __init__(self, labels: Sequence[str]) -> None:
        self.numbers = {label: number for number, label in enumerate(labels, 1)}
        categories = [{"id": number, "name": label} for label, number in self.numbers.items()]
        self.content: Record = {"info": {}, "images": [], "categories": categories, "annotations": []}

    def add(self, path: str, size: tuple[int, int], records: Sequence[Record]) -> None:
        images, annotations = self.content["images"], self.content["annotations"]
        images.append({"id": len(images) + 1, "file_name": path, "width": size[0], "height": size[1]})
        for each in (each for each in records if each["label"]):
            x1, y1, x2, y2 = each["box"]
            numbers = {"id": len(annotations) + 1, "image_id": len(images), "category_id": self.numbers[each["label"]]}
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "iscrowd": 0}
            annotations.append(numbers | box | {"score": each["confidence"]})


class Yolo:
    """An image's file has its stem, and its subfolder within one of the `inputs`."""

    def __init__(self, folder: Path, labels: Sequence[str], inputs: Sequence[str]) -> None:
        self.folder, self.roots, self.numbers = folder, list(map(Path, inputs)), {x: n for n, x in enumerate(labels)}
        self.taken = {"classes.txt": ""}
        write_atomically(folder / "classes.txt", "".join(f"{printable(label)}\n" for label in labels).encode())

    def add(self, path: str, size: tuple[int, int], records: Sequence[Record]) -> None:
        image = Path(path)
        within = (image.relative_to(root) for root in self.roots if root in image.parents)
        name = next((each for each in within if ".." not in each.parts), Path(image.name)).with_suffix(".txt")
        free = self.taken.setdefault(str(name).casefold(), path) == path
        lines = []
        for each in (each for each in records if each["label"]):
            x1, y1, x2, y2 = (value / side for value, side in zip(each["box"], size * 2, strict=True))
            box = " ".join(f"{value:.6f}" for value in ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1))
            lines.append(f"{self.numbers[each['label']]} {box}\n")
        target = self.folder / name if free else mirrored(self.folder, path, None, "txt")
        write_atomically(target, "".join(lines).encode())
