import io

import av
import numpy as np
import pytest

from padlab.runtime.imaging.hdr import HLG, PQ, tone_mapped
from padlab.runtime.imaging.video import read_frames

# ITU-R BT.2408's signal levels for an 18% grey card and for reference white, and the light of grey.
LEVELS = {HLG: (0.38, 0.75), PQ: (0.38, 0.58)}
GREY = 26 / 203


def signal_of(*colours):
    return np.rint(65535 * np.array([colours])).astype(np.uint16)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_grey_and_white_land_where_the_standard_puts_them(transfer):
    levels = (0, *LEVELS[transfer], 1)
    black, grey, white, peak = tone_mapped(signal_of(*zip(*[levels] * 3, strict=True)), transfer)[0]
    assert black.tolist() == [0, 0, 0]
    assert grey == pytest.approx([255 * GREY ** (1 / 2.4)] * 3, abs=2)
    assert 225 < white.min() <= white.max() < peak.min()


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_a_clip_that_is_tagged_as_hdr_is_tone_mapped(transfer):
    skin = signal_of((0.5, 0.44, 0.39))
    frame, file = av.VideoFrame(32, 32, "yuv420p10le"), io.BytesIO()
    for plane, value in zip(frame.planes, (461, 482, 541), strict=True):  # by BT.2020's matrix
        plane.update(np.full(plane.buffer_size // 2, value, np.uint16).tobytes())
    frame.colorspace = 9
    frame.color_trc, frame.color_primaries = transfer, 9
    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream("libx264", 25, {"qp": "1"}, width=32, height=32)
        codec = stream.codec_context
        codec.pix_fmt, codec.color_trc = "yuv420p10le", transfer
        codec.color_primaries = codec.colorspace = 9
        output.mux([*stream.encode(frame), *stream.encode()])
    [(_, shown)] = read_frames(file.getvalue(), [0])
    assert shown[16, 16] == pytest.approx(tone_mapped(skin, transfer)[0, 0].astype(int), abs=3)
    assert int(shown[16, 16, 0]) - shown[16, 16, 2] > 1.25 * 255 * (0.5 - 0.39)
