"""A PNG decoder and PNG and TIFF writers made from the specifications, so that Pillow is not tested against itself."""

import struct
import zlib

import numpy as np

ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def decode_png(content):
    """RGBA (H, W, 4) from 0 to 1, as stored."""
    chunks, at = {}, 8
    while at < len(content):
        length, name = struct.unpack_from(">I4s", content, at)
        chunks[name] = chunks.get(name, b"") + content[at + 8 : at + 8 + length]
        at += length + 12
    width, height, depth, colour, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    samples = np.zeros((height, width, {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]), int)
    stream = iter(zlib.decompress(chunks[b"IDAT"]))
    for x, y, dx, dy in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        if samples[y::dy, x::dx].size:
            _unfilter(stream, samples[y::dy, x::dx], depth)
    if colour == 3:
        palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        alpha = np.frombuffer(chunks.get(b"tRNS", b"").ljust(256, b"\xff"), np.uint8)
        return np.dstack([palette[samples[..., 0]], alpha[samples]]) / 255
    values = samples / (2**depth - 1)
    if b"tRNS" in chunks:
        values = np.dstack([values, (samples != np.frombuffer(chunks[b"tRNS"], ">u2")).any(axis=2)])
    return rgba(values)


def rgba(values):
    """One to four channels from 0 to 1, as four."""
    values = np.dstack([values, np.ones(values.shape[:2])]) if values.shape[2] % 2 else values
    return values[..., [0, 0, 0, 1]] if values.shape[2] == 2 else values


def _unfilter(stream, out, depth):
    step, length = max(1, out.shape[2] * depth // 8), -(-out[0].size * depth // 8)
    above = [0] * (step + length)
    for row in out:
        kind, line = next(stream), [0] * step
        for i in range(length):
            a, b, c = line[i], above[i + step], above[i]
            paeth = min((abs(b - c), 0, a), (abs(a - c), 1, b), (abs(a + b - 2 * c), 2, c))[2]
            line.append((next(stream) + (0, a, b, (a + b) // 2, paeth)[kind]) % 256)
        bits = np.unpackbits(np.array(line[step:], np.uint8))[: row.size * depth]
        row[:] = bits.reshape(*row.shape, depth) @ 2 ** np.arange(depth)[::-1]
        above = line


def png(width, height, depth, colour, rows, key=None):
    """A PNG of packed rows, with an optional transparent value."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)]
    chunks += [] if key is None else [b"tRNS" + np.array(key, ">u2").tobytes()]
    chunks += [b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def tiff(samples, order="<", deflate=False, planar=False, extra=()):
    """A TIFF of an (H, W, C) array in its own number type. `extra` adds or replaces tags."""
    height, width, channels = samples.shape
    stored = samples.astype(samples.dtype.newbyteorder(order))
    strips = [plane.tobytes() for plane in (stored.transpose(2, 0, 1) if planar else [stored])]
    strips = [zlib.compress(strip) for strip in strips] if deflate else strips
    lengths = [len(strip) for strip in strips]
    tags = {256: [width], 257: [height], 258: [8 * samples.itemsize] * channels, 259: [8 if deflate else 1]}
    tags |= {262: [2 if channels > 2 else 1], 273: np.cumsum([8, *lengths[:-1]]), 277: [channels], 278: [height]}
    tags |= {279: lengths, 284: [1 + planar], 339: [1 + "uif".index(samples.dtype.kind)] * channels, **dict(extra)}
    body, entries = b"".join(strips), b""
    for tag, values in sorted(tags.items()):
        packed = struct.pack(f"{order}{len(values)}H", *values)
        if len(packed) > 4:
            body, packed = body + packed, struct.pack(f"{order}I", 8 + len(body))
        entries += struct.pack(f"{order}HHI4s", tag, 3, len(values), packed)
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)
