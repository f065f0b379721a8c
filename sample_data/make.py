"""Draws everything in this folder: python -m sample_data.make"""

from pathlib import Path

from sample_data import make_drive, make_tables, photos, signs


def write(folder):
    (folder / "signs").mkdir(parents=True, exist_ok=True)
    for name in signs.PICTOGRAMS:
        signs.drawing(name).save(folder / "signs" / f"{name}.png", optimize=True)
    for name, photo in photos.paper_photos().items():
        photo.save(folder / f"{name}.png", optimize=True)
    scene, boxes = photos.scene()
    scene.save(folder / "scene.jpg", quality=88)
    rows = ["path,label,x1,y1,x2,y2", *(",".join(map(str, ("scene.jpg", *row))) for row in boxes)]
    (folder / "scene.csv").write_text("\n".join(rows) + "\n")
    make_tables.write(folder)
    make_drive.write(folder)


if __name__ == "__main__":
    write(Path(__file__).parent)
