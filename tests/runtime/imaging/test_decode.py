import io
import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import padlab, raises, read_rows
from PIL import Image, ImageCms

from padlab import Detector
from padlab.runtime.captures import in_rgb
from padlab.runtime.imaging.decode import decode_image, image_header

pillow_heif.register_heif_opener()

_ROWS, _COLUMNS = np.mgrid[0:64, 0:96]
SCENE = np.dstack([150 + _COLUMNS, 80 + _ROWS, 110 - _ROWS]).astype(np.uint8)

# How a camera stores an upright scene under each EXIF orientation.
STORED = {
    1: SCENE,
    2: SCENE[:, ::-1],
    3: SCENE[::-1, ::-1],
    4: SCENE[::-1],
    5: SCENE.transpose(1, 0, 2),
    6: np.rot90(SCENE),
    7: SCENE[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(SCENE, -1),
}


def encoded(pixels, format, mode="RGB", **options):
    image, file = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO()
    (image.quantize() if mode == "P" else image.convert(mode)).save(file, format, **options)
    return file.getvalue()


FORMS = {
    "jpeg": encoded(SCENE, "JPEG", quality=95),
    "progressive": encoded(SCENE, "JPEG", quality=95, progressive=True),
    "cmyk": encoded(SCENE, "JPEG", "CMYK", quality=95),
    "alpha": encoded(SCENE, "PNG", "RGBA"),
    "palette": encoded(SCENE, "PNG", "P"),
    "16-bit": cv2.imencode(".png", SCENE[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "webp": encoded(SCENE, "WEBP", quality=95),
    "bmp": encoded(SCENE, "BMP"),
    "tiff": encoded(SCENE, "TIFF", compression="tiff_lzw"),
    "heic": encoded(SCENE, "HEIF", quality=95),
    "avif": encoded(SCENE, "AVIF", quality=95),
    "profile": encoded(
        SCENE, "PNG", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    ),
    "broken profile": encoded(SCENE, "PNG", icc_profile=b"junk"),
}


def assert_close(pixels, expected=SCENE):
    assert pixels.shape == expected.shape
    assert pixels.dtype == np.uint8
    assert np.abs(pixels.astype(int) - expected).mean() < 2.5


def declaring(side):
    """A tiny PNG whose header claims a huge picture."""
    content = FORMS["alpha"]
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_scene_whatever_the_file_is_called(form, tmp_path):
    (tmp_path / "photo.JPG").write_bytes(FORMS[form])
    assert_close(decode_image(tmp_path / "photo.JPG"))


def test_every_format_gets_the_same_decision(tiny_run):
    detector = Detector.load(tiny_run / "detector")
    results = [detector.check(content) for content in FORMS.values()]
    assert {result.decision for result in results} == {"bona_fide"}
    assert np.ptp([result.score for result in results]) < 0.05


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quality = {} if format == "TIFF" else {"quality": 95}
    content = encoded(STORED[orientation], format, exif=exif.tobytes(), **quality)
    assert_close(decode_image(content))
    assert image_header(content) == (96, 64, format)
    assert_close(decode_image(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize(("depth", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_grey_keeps_its_levels(suffix, depth, scale):
    grey = SCENE[..., 1].astype(depth) * scale
    for source in (grey, cv2.imencode(suffix, grey)[1].tobytes()):
        assert np.array_equal(decode_image(source), SCENE[..., [1, 1, 1]])


@pytest.mark.parametrize("array", [SCENE / 255, SCENE.transpose(2, 0, 1), SCENE[None, None]])
def test_an_array_of_unclear_range_or_layout_is_refused(array):
    with raises("bad_capture", "uint8"):
        in_rgb(array, "rgb")


@pytest.mark.parametrize("form", FORMS)
def test_a_truncated_file_is_unreadable(form):
    with raises("unreadable"):
        decode_image(FORMS[form][: len(FORMS[form]) * 2 // 3])


@pytest.mark.parametrize("side", [13_000, 50_000])
def test_a_huge_declared_size_is_refused_before_decoding(side):
    with raises("over_limit", "150 megapixels"):
        decode_image(declaring(side))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_huge_declared_size_is_refused_under_a_memory_cap(tiny_run, tmp_path):
    (tmp_path / "huge.png").write_bytes(declaring(50_000))
    command = [sys.executable, "-m", "padlab", "score", tiny_run, tmp_path / "huge.png"]
    capped = ["bash", "-c", 'ulimit -d 2000000; exec "$@"', "-", *command]
    few_threads = {**os.environ, "OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    outcome = subprocess.run(capped, capture_output=True, text=True, env=few_threads, check=True)
    assert "no_decision  image too large" in outcome.stdout


DECODE_WITH_LITTLE_MEMORY = """
import pathlib, resource, sys
from padlab.runtime.imaging.decode import decode_image
from padlab.support.errors import CaptureError

def outcome(file):
    try:
        return str(decode_image(file).shape)
    except (CaptureError, MemoryError) as error:
        return "memory" if isinstance(error, MemoryError) else str(error)

decode_image(sys.argv[1])
for file in sys.argv[2:]:
    for spare in (2, 5, 9, 12, 16, 2000):
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
        said = outcome(file)
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(said)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_lack_of_memory_is_never_blamed_on_the_picture(tmp_path):
    scene = cv2.resize(SCENE, (1600, 1200))
    contents = [
        FORMS["heic"],
        encoded(scene, "JPEG", progressive=True, subsampling=0),
        encoded(scene, "WEBP", method=0),
        encoded(scene, "AVIF", speed=10),
        encoded(scene, "HEIF", enc_params={"preset": "ultrafast"}),
    ]
    files = [tmp_path / str(number) for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    command = [sys.executable, "-c", DECODE_WITH_LITTLE_MEMORY, *files]
    # With this setting, glibc gives freed memory back, so that each decode must ask for its own.
    returning = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}
    said = subprocess.run(command, capture_output=True, text=True, env=returning, check=True).stdout
    assert set(said.splitlines()) == {"memory", "(1200, 1600, 3)"}


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"xmp": b"extended"}])
def test_a_damaged_webp_is_too_large_exactly_if_its_stated_size_is(options):
    damaged = encoded(SCENE, "WEBP", **options)[:60]
    with raises("unreadable"):
        decode_image(damaged, max_pixels=96 * 64)
    with raises("over_limit", "megapixels"):
        decode_image(damaged, max_pixels=96 * 64 - 1)


def test_bad_files_become_rows_and_the_batch_goes_on(tiny_run, tmp_path):
    files = {"a.jpg": b"", "b.jpg": FORMS["jpeg"][:700], "c.png": declaring(50_000)}
    good = {"d.HEIC": FORMS["heic"], "e.HIF": FORMS["heic"], "f.avif": FORMS["avif"]}
    for name, content in {**files, **good, "._d.jpg": b"junk"}.items():
        (tmp_path / name).write_bytes(content)
    assert padlab("score", tiny_run / "detector", tmp_path, "--out", tmp_path / "s.csv").code == 0
    rows = read_rows(tmp_path / "s.csv")
    assert [row["decision"] for row in rows] == ["no_decision"] * 3 + ["bona_fide"] * 3
    for row, word in zip(rows, ("empty", "truncated", "too large"), strict=False):
        assert word in row["reason"].lower()
