"""Writes MP4 files that browsers and phones play."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import av

from heeler.runs import whole

if TYPE_CHECKING:
    from heeler.media.rendering import Picture


def write_video(path: Path, pictures: Iterable["Picture"], frames_per_second: int) -> None:
    """The pictures must all have the same, even, width and height."""
    with whole(path) as partial, av.open(partial, "w", format="mp4") as container:
        stream = container.add_stream(
            "h264", frames_per_second, {"preset": "veryfast", "crf": "20"}
        )
        codec = stream.codec_context
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        for index, picture in enumerate(pictures):
            if index == 0:
                codec.height, codec.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
