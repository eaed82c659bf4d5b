"""Options for folders must not pass in silence when DATA is a manifest."""

import pytest
from helpers import raises, write_rows

from padlab.data.sources import load_samples


@pytest.fixture
def paths(tmp_path):
    rows = [{"path": "anna/1.jpg", "label": "live", "split": "train"}]
    return (write_rows(tmp_path / "list.csv", rows),)


@pytest.mark.parametrize("labelled", [True, False])
def test_run_and_score_treat_a_protocol_alike(paths, labelled):
    assert "split" not in load_samples(paths, labelled=labelled, protocol="none").to_frame()
    with raises("unused_option", "protocol"):
        load_samples(paths, labelled=labelled, protocol="1-AF")


def test_a_path_pattern_is_refused(paths):
    with raises("unused_option", "path_pattern"):
        load_samples(paths, path_pattern="{subject}/*")
