import io

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from padlab.runtime.imaging.decode import ReduciblePicture, decode_image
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


def hdr_heic(signal, transfer, **options):
    file, size = io.BytesIO(), signal.shape[1::-1]
    colour = {"color_primaries": 9, "matrix_coefficients": 9, "transfer_characteristics": transfer}
    photo = pillow_heif.from_bytes("RGB;16", size, signal.tobytes())
    photo.save(file, quality=-1, chroma=444, full_range_flag=1, **colour, **options)
    return file.getvalue()


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_an_hdr_heic_photo_is_tone_mapped_as_a_clip_is(transfer, tmp_path):
    ramp = np.linspace(0.7, 1.1, 96)[:, None, None] * np.ones((1, 66, 1))
    signal = (ramp * signal_of((0.5, 0.44, 0.39))).astype(np.uint16)
    (tmp_path / "photo.hif").write_bytes(content := hdr_heic(signal, transfer))
    expected = tone_mapped(signal, transfer).astype(int)
    for source in (content, tmp_path / "photo.hif"):
        assert np.abs(decode_image(source) - expected).max() <= 2
        assert np.abs(ReduciblePicture(source).reduced(2) - expected[::2, ::2]).max() <= 3
    assert np.abs(decode_image(Image.open(io.BytesIO(content))) - expected).max() <= 6
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = decode_image(hdr_heic(signal, transfer, exif=exif.tobytes()))
    assert np.abs(turned - np.rot90(expected, -1)).max() <= 2


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_an_hdr_avif_photo_is_tone_mapped(transfer):
    file = io.BytesIO()
    Image.new("RGB", (32, 32), (128, 112, 99)).save(file, "AVIF", quality=100)
    tagged = file.getvalue().replace(b"nclx\0\1\0\x0d", b"nclx" + bytes([0, 9, 0, transfer]))
    signal = decode_image(file.getvalue()) * np.uint16(257)
    assert np.array_equal(decode_image(tagged), tone_mapped(signal, transfer))
