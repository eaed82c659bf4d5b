import io
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from clips import encode
from helpers import raises
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from padlab.runtime.imaging.video import (
    Timeline,
    VideoLimits,
    is_video,
    read_frames,
    read_timeline,
    sample_indices,
    spread,
)
from padlab.support.errors import CaptureError

FORMS = {
    "h264": {},
    "open groups": {"options": {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}},
    "edit list": {"first": -5},
    "fragmented": {"live": True},
    "hevc": {"container": "mov", "codec": "libx265", "options": {"x265-params": "log-level=0"}},
    "browser": {"container": "webm", "codec": "libvpx", "live": True},
    "matroska": {"container": "matroska"},
    "avi": {"container": "avi", "codec": "mpeg4", "max_b_frames": 2},
    "mjpeg": {"container": "avi", "codec": "mjpeg"},
}


def sample_frames(video, count):
    return read_frames(video, sample_indices(video, count))


def moving(count=45):
    scene = np.random.default_rng(0).integers(0, 256, (12, 60, 3), np.uint8)
    scene = scene.repeat(4, 0).repeat(4, 1)
    return [np.ascontiguousarray(scene[:, 2 * n : 2 * n + 64]) for n in range(count)]


def corners():
    """Red, green over blue, white."""
    colours = [[(220, 30, 30), (30, 220, 30)], [(30, 30, 220), (240, 240, 240)]]
    return np.array(colours, np.uint8).repeat(24, 0).repeat(32, 1)


def only_frame(video):
    [(_, pixels)] = sample_frames(video, 1)
    return pixels.astype(int)


@pytest.mark.parametrize("form", FORMS)
def test_sampled_frames_are_those_of_a_full_decode(form):
    video = encode(moving(), **FORMS[form])
    with av.open(io.BytesIO(video)) as container:
        every = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert is_video(video)
    assert read_timeline(video).length == len(every) == (40 if form == "edit list" else 45)
    for wanted in ([0], [7, 8, 31], [15, 23, 39], [len(every) - 1], range(len(every))):
        got = dict(read_frames(video, wanted))
        assert list(got) == list(wanted)
        assert all(np.array_equal(pixels, every[index]) for index, pixels in got.items())


def test_a_browsers_webm_states_no_length_and_is_still_bounded():
    video = encode(moving(), **FORMS["browser"])
    with av.open(io.BytesIO(video)) as container:
        assert container.duration is None and container.streams.video[0].frames == 0
    assert [index for index, _ in sample_frames(video, 3)] == [7, 22, 37]
    with raises("over_limit", "1 seconds"):
        read_timeline(video, VideoLimits(seconds=1))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring_are_honoured(degrees, mirrored):
    # FFmpeg's rule: turn anticlockwise, then mirror.
    shown = np.rot90(corners(), degrees // 90)[:, :: -1 if mirrored else 1]
    got = only_frame(encode([corners()], display=(degrees, mirrored)))
    assert got.shape == shown.shape
    assert np.abs(got - shown).mean() < 8


@pytest.mark.parametrize("colorspace", [1, 5], ids=["bt709", "bt601"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
def test_colours_follow_the_files_tags(colorspace, color_range):
    got = only_frame(encode([corners()], colorspace=colorspace, color_range=color_range))
    assert np.abs(got - corners())[8::32, 8::40].max() <= 4


@pytest.mark.parametrize("form", ["h264", "matroska", "avi"])
def test_a_tag_that_is_not_utf8_changes_nothing(form):
    video = encode(moving(3), **FORMS[form])
    # The muxer names itself "Lavf" in a tag.
    latin = video.replace(b"Lavf", "Café".encode("latin-1"))
    assert latin != video
    assert np.array_equal(only_frame(latin), only_frame(video))


def test_wide_pixels_are_made_square():
    video = encode([corners()], sample_aspect_ratio=Fraction(3, 2))
    assert only_frame(video).shape == (48, 96, 3)


@pytest.mark.parametrize("form", ["h264", "browser", "mjpeg"])
@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        (VideoLimits(seconds=1), "1 seconds"),
        (VideoLimits(size=100), "0.0001 MB"),
        (VideoLimits(pixels=20_000), "0.02 megapixels"),
    ],
)
def test_limits_are_applied_before_decoding(form, limits, reason):
    video = encode([corners().repeat(5, 0).repeat(5, 1)] * 4, rate=2, **FORMS[form])
    # The MJPEG decoder refuses a large frame without saying why.
    is_unclear = form == "mjpeg" and "megapixels" in reason
    with raises("unreadable" if is_unclear else "over_limit", reason):
        read_timeline(video, limits)


def test_frames_crammed_into_a_short_time_are_counted():
    with raises("over_limit", "24 frames"):
        read_timeline(encode(moving(), rate=1000), VideoLimits(seconds=0.1))


@pytest.mark.parametrize("form", ["h264", "matroska", "avi", "mjpeg"])
def test_a_truncated_video_is_unreadable(form):
    video = encode(moving(), rate=5, **FORMS[form])
    with raises("unreadable", "video"):
        list(sample_frames(video[: len(video) // 2], 15))


def test_a_frame_past_the_end_is_named_after_the_others_are_read():
    frames = read_frames(encode(moving(10)), [3, 10])
    assert next(frames)[0] == 3
    with raises("unreadable", "frame 10"):
        next(frames)


def test_a_playlist_does_not_open_the_file_it_names(tmp_path):
    (tmp_path / "private.mp4").write_bytes(encode(moving(5)))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(CaptureError):
        read_timeline(tmp_path / "list.mp4")


def test_heic_is_not_taken_for_the_mp4_that_it_resembles():
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(corners())).save(file)
    assert file.getvalue()[4:8] == b"ftyp"
    assert not is_video(file.getvalue())


@pytest.mark.parametrize("form", ["h264", "browser", "avi"])
def test_damaged_videos_are_read_or_refused(form):
    video, rng, refused = encode(moving(12), **FORMS[form]), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = np.frombuffer(video, np.uint8).copy()
        damaged[rng.integers(0, damaged.size, 40)] = rng.integers(0, 256, 40)
        try:
            assert all(p.shape[2] == 3 for _, p in sample_frames(damaged.tobytes(), 3))
        except CaptureError:
            refused += 1
    assert refused


@given(st.integers(1, 10_000), st.integers(1, 100))
def test_frames_are_spread_evenly(total, count):
    indices = spread(total, count)
    assert len(set(indices)) == min(total, count)
    assert indices[0] >= 0 and indices[-1] < total
    assert len(indices) < 2 or np.ptp(np.diff(indices)) <= 1


@pytest.mark.parametrize("form", ["h264", "fragmented", "browser", "matroska", "mjpeg"])
def test_a_variable_rate_is_sampled_by_time(form):
    """Two seconds at 60 frames a second, then eight at 5."""
    stamps = [*range(120), *range(120, 600, 12)]
    video = encode([moving(1)[0]] * len(stamps), rate=60, stamps=stamps, **FORMS[form])
    indices = list(sample_indices(video, 15))
    assert indices == [index for index, _ in sample_frames(video, 15)]
    assert sum(index < 120 for index in indices) == 3
    assert [stamps[index] for index in indices] == pytest.approx(range(20, 600, 40), abs=24)


@given(st.lists(st.integers(0, 50), max_size=40), st.integers(1, 50), st.integers(1, 20))
def test_each_frame_is_sampled_for_about_as_long_as_it_is_shown(durations, last, count):
    shown = np.array([*durations, last])
    sampled = Timeline(len(shown), (), (), np.cumsum([7, *shown]).tolist()).sample(count)
    parts = min(count, round(shown.sum() / shown[shown > 0].min()))
    times = np.bincount(sampled, minlength=len(shown))
    assert sampled == sorted(sampled) and not times[shown == 0].any()
    assert np.abs(times - shown * parts / shown.sum()).max() < 2 + len(shown) / 8
    if parts % 2 and shown.max() > shown.sum() / 2:
        assert times[shown.argmax()] > parts / 2


@given(st.integers(1, 300), st.integers(1, 20), st.integers(1, 50))
def test_a_steady_rate_is_sampled_evenly(length, count, step):
    times = list(range(0, step * (length + 1), step))
    assert Timeline(length, (), (), times).sample(count) == spread(length, count)
