import av
import numpy as np
import pytest

from gswm_jax import media
from gswm_jax.errors import InputError


@pytest.fixture
def video():
    """Noise, so that any swap of axes, channels or frames shows."""
    return np.random.default_rng(0).integers(0, 256, (12, 16, 24, 3), np.uint8)


@pytest.fixture
def refusal():
    """Reads everything at a path, and returns the one line that it is refused with."""

    def read(path):
        with pytest.raises(InputError) as caught:
            for clip in media.find_clips(path):
                clip.read()
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return read


@pytest.fixture
def encode():
    """Writes a video as other programs do. `prepare` may change the stream first."""

    def write(path, frames, codec, pix_fmt, *, times=None, sound=0, prepare=None, **options):
        with av.open(str(path), "w", options=options) as container:
            stream = container.add_stream(codec, 25)
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            stream.codec_context.pix_fmt = pix_fmt
            if prepare:
                prepare(stream)
            audio = container.add_stream("aac", 8000, layout="mono") if sound else None
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(
                    pixels, "rgba" if pixels.shape[2] == 4 else "rgb24"
                )
                frame.pts = index if times is None else times[index]
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
            if audio:
                samples = np.zeros((1, 8000 * sound), np.float32)
                silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
                silence.sample_rate, silence.pts = 8000, 0
                container.mux(audio.encode(silence) + audio.encode())
        return path

    return write
