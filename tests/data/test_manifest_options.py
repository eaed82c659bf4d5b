"""Options for folders must not pass in silence when DATA is a manifest."""

import pytest
from helpers import write_rows

from padlab.data.sources import load_samples
from padlab.support.errors import PadlabError


@pytest.fixture
def paths(tmp_path):
    rows = [{"path": "anna/1.jpg", "label": "live", "split": "train"}]
    return (write_rows(tmp_path / "list.csv", rows),)


@pytest.mark.parametrize("labelled", [True, False])
def test_run_and_score_treat_a_protocol_alike(paths, labelled):
    assert "split" not in load_samples(paths, labelled=labelled, protocol="none").to_frame()
    with pytest.raises(PadlabError, match="needs the folder of a known data set"):
        load_samples(paths, labelled=labelled, protocol="1-AF")


def test_a_path_pattern_is_refused(paths):
    with pytest.raises(PadlabError, match="is a manifest"):
        load_samples(paths, path_pattern="{subject}/*")
