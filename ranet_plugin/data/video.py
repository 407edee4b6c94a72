"""Video files: reading any that FFmpeg decodes, and writing ones that play in a browser."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from ranet_plugin.data.decoding import reading
from ranet_plugin.data.limits import check_size
from ranet_plugin.errors import RanetError
from ranet_plugin.files import atomic

FRAME_RATE = 25  # of the HOT cameras


@contextmanager
def _opened(path: Path) -> Iterator[tuple["av.container.InputContainer", av.VideoStream]]:
    # A playlist under a video's name must not make FFmpeg open a connection.
    options = {"protocol_whitelist": "file"}
    with reading(path), av.open(str(path.absolute()), container_options=options) as container:
        if not container.streams.video:
            raise RanetError(f"{path} holds no pictures: give a video file")
        stream = container.streams.video[0]
        check_size(stream.codec_context.width, stream.codec_context.height, 3, path)
        yield container, stream


def count_frames(path: Path) -> int:
    """Count a video's frames without decoding them. Many headers give no count."""
    with _opened(path) as (container, stream):
        packets = [(p.size > 0, p.is_discard, p.is_corrupt) for p in container.demux(stream)]
        stored, discarded, corrupt = map(sum, zip(*packets, strict=True))
        # An AVI header also counts the frames that the recorder dropped.
        if corrupt or not stored or (stored < stream.frames and container.format.name != "avi"):
            raise ValueError(f"it ends after {stored} frames")
        return stored - discarded


def frame_rate(path: Path) -> Fraction:
    with _opened(path) as (_, stream):
        rate = stream.guessed_rate or FRAME_RATE
        return Fraction(rate.numerator, rate.denominator)


def read_video(path: Path, start: int = 0) -> Generator[np.ndarray, None, None]:
    """Yield H×W×3 uint8 RGB frames from index `start` on, upright as a player shows them."""
    with _opened(path) as (container, stream):
        for index, frame in enumerate(container.decode(stream)):
            if index >= start:
                image = frame.to_ndarray(format="rgb24")
                yield np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))


@contextmanager
def video_writer(
    path: Path, rate: Fraction | int = FRAME_RATE
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds an H×W×3 uint8 RGB frame to an MP4 file, whole or absent."""
    with (
        atomic(path) as partial,
        av.open(str(partial.absolute()), "w", "mp4", {"movflags": "+faststart"}) as container,
    ):
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"

        def write(image: np.ndarray) -> None:
            height, width, _ = image.shape
            even = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")  # for yuv420p
            if not codec.is_open:
                codec.height, codec.width, _ = even.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))

        yield write
        container.mux(stream.encode())
