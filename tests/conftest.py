import gc

import pytest
from helpers import SHARED, TINY, succeed, write_captures
from hypothesis import settings

from padlab import Detector
from padlab.data.synthetic.finger_set import write_finger_set

# Tracing a network makes many objects, and each full collection searches all of PyTorch.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def local_models():
    with pytest.MonkeyPatch.context() as patch:
        if SHARED.is_dir():
            patch.setenv("PADLAB_MODELS", str(SHARED / "models"))
        yield


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Shared by all tests, so never changed."""
    return write_captures(tmp_path_factory.mktemp("captures"))


@pytest.fixture(scope="session")
def tiny_run(manifest, tmp_path_factory):
    """A finished run folder. Shared by all tests, so never changed."""
    out = tmp_path_factory.mktemp("runs") / "tiny"
    succeed("run", manifest, "--out", out, "--by", "tone", *TINY)
    return out


@pytest.fixture
def tiny_transformers(monkeypatch):
    """Every pretrained transformer becomes a small one with random weights."""
    import timm

    def create(name, *, pretrained, **settings):
        return timm.create_model(
            name, num_classes=0, embed_dim=96, depth=2, num_heads=2, **settings
        )

    monkeypatch.setattr("padlab.models.timm_backbone.create_network", create)


@pytest.fixture(scope="session")
def finger_manifest(tmp_path_factory):
    """Shared by all tests, so never changed."""
    return write_finger_set(tmp_path_factory.mktemp("fingers"), subjects=10, cameras=1, size=128)


@pytest.fixture(scope="session")
def padlab_face(local_models):
    """The ready detector. Its CLIP weights are the only thing that any test downloads."""
    if not SHARED.is_dir():
        pytest.skip("the real test data is not here")
    return Detector.load()
