"""A short drive toward the sample scene, and its track."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
from PIL import Image

START, RATE = datetime(2025, 6, 1, 12, 30, tzinfo=UTC), 20


def zoomed(scene, zoom):
    """About its centre, with black beyond its edges."""
    x, y = (side / 2 * (1 - 1 / zoom) for side in scene.size)
    return scene.transform(
        scene.size, Image.Transform.AFFINE, (1 / zoom, 0, x, 0, 1 / zoom, y), Image.Resampling.BICUBIC
    )


def write_video(path, images, times=None, start=START, rotation=0, **options):
    """H.264, at RATE unless the frames have `times` in seconds."""
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update({"creation_time": start.isoformat()} if start else {})
        stream = container.add_stream("libx264", RATE, {"crf": "20", "preset": "veryfast"})
        stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.width, stream.codec_context.height = image.size
            frame = av.VideoFrame.from_image(image)
            frame.pts = number if times is None else round(times[number] * RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_track(path, points):
    """From (time, latitude, longitude)."""
    lines = (f'<trkpt lat="{y:.6f}" lon="{x:.6f}"><time>{time.isoformat()}</time></trkpt>\n' for time, y, x in points)
    head = '<gpx version="1.1" creator="hqrecog" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>\n'
    Path(path).write_text(f"{head}{''.join(lines)}</trkseg></trk></gpx>\n")


def write(folder: Path):
    with Image.open(folder / "scene.jpg") as scene:
        write_video(folder / "drive.mp4", (zoomed(scene, 1 + step / 250) for step in range(40)), movflags="faststart")
    write_track(
        folder / "drive.gpx", [(START + timedelta(seconds=n), 53.3438 + n / 2e4, -6.2546) for n in range(-2, 5)]
    )
