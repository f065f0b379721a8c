"""The frames of a video, through PyAV."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hqrecog.core.arrays import Pixels
from hqrecog.core.errors import InputError, about
from hqrecog.core.survey.stretches import Frame

MOST_PIXELS = 8192 * 4320
# Playlists and lists of files are containers to FFmpeg too. None of these can name another file.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,h264,hevc"
TS_PACKETS = (188, 192, 204)  # bytes; a transport stream has no stated length, but is whole packets
SLACK = 0.5  # seconds by which the frames may end before the stated length
USUAL_RATE = 25  # frames a second, where a bare stream states none


class Video:
    def __init__(self, path: Path) -> None:
        try:
            import av
        except ImportError:
            raise InputError(f'{path}: video needs PyAV: run pip install ".[video]" in the hqrecog clone') from None
        self.path, self.file, self.faults = path, path.open("rb"), list[str]()
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
        try:
            self.container: Any = av.open(self.file, "r", container_options=options)
            self.stream: Any = self.container.streams.best("video")
        except (av.FFmpegError, OSError):
            self.stream = None
        with about(str(path)):
            self._check()
        self.length: int | None = self.stream.frames or None

    def _check(self) -> None:
        coded = self.stream and self.stream.codec_context
        if not coded or coded.width * coded.height > MOST_PIXELS:
            self.file.close()
            raise InputError(
                f"its frames are over the limit of {MOST_PIXELS // 10**6} megapixels"
                if coded
                else "is not a video that can be read; an MP4 that was cut off before its index must first be repaired"
            )

    @property
    def start(self) -> datetime | None:
        """When the recording began. Cameras whose clock was never set write 1970 or 1904."""
        notes = {key.lower(): value for key, value in (self.stream.metadata | self.container.metadata).items()}
        for key in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                if (moment := datetime.fromisoformat(notes[key])).year > 1970:
                    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return None

    def close(self) -> None:
        self.container.close()
        self.file.close()

    def place(self, _: int) -> None:
        """A video's own location is one for all of it, and so says nothing of a frame."""

    def frames(self) -> Iterator[Frame]:
        """Damage is passed over, and is then in `faults`."""
        import av

        first, time, step, number, damaged = None, 0.0, 1 / float(self.stream.guessed_rate or USUAL_RATE), 0, False
        converter = av.video.reformatter.VideoReformatter()  # a frame's own would be set up anew each time
        with closing(self):
            try:
                for packet in self.container.demux(self.stream):
                    try:
                        decoded = packet.decode()
                    except av.FFmpegError:
                        decoded, damaged = [], True
                    for frame in decoded:
                        stamp = number * step if frame.time is None else frame.time
                        first, damaged = stamp if first is None else first, damaged or frame.is_corrupt
                        time = max(stamp - first, time + step / 100 if number else 0)
                        yield Frame(number, round(time, 6), partial(_upright, converter, frame))
                        number += 1
                    damaged = damaged or packet.is_corrupt
            except av.FFmpegError:
                damaged = True
            if damaged or self._is_short(number, time + step):
                self.faults.append(f"{self.path}: is damaged or cut off; it was read up to {time:.1f} s")

    def _is_short(self, count: int, seconds: float) -> bool:
        if self.container.format.name == "mpegts":
            return all(self.path.stat().st_size % size for size in TS_PACKETS)
        stated = float(self.stream.duration * self.stream.time_base) if self.stream.duration else 0
        with suppress(KeyError, ValueError):  # as Matroska has it
            stated = float(np.array(self.stream.metadata["DURATION"].split(":"), float) @ (3600, 60, 1))
            stated -= float((self.stream.start_time or 0) * self.stream.time_base)
        return not count or (count != self.stream.frames and seconds < stated - SLACK)


def _upright(converter: Any, frame: Any) -> Pixels:
    pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
