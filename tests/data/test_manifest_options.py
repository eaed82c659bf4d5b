"""Options for folders must not pass in silence when DATA is a manifest."""

import pytest
from helpers import write_rows

from padlab.data.sources import DataSource, load_samples
from padlab.detector.inputs import gather_inputs
from padlab.errors import PadlabError


@pytest.fixture
def paths(tmp_path):
    rows = [{"path": "anna/1.jpg", "label": "live", "split": "train"}]
    return (write_rows(tmp_path / "list.csv", rows),)


@pytest.mark.parametrize("read", [load_samples, gather_inputs])
def test_run_and_score_treat_a_protocol_alike(paths, read):
    assert "split" not in read(DataSource(paths=paths, protocol="none")).table.columns
    with pytest.raises(PadlabError, match="needs the folder of a known data set"):
        read(DataSource(paths=paths, protocol="1-AF"))


def test_a_path_pattern_is_refused(paths):
    with pytest.raises(PadlabError, match="is a manifest"):
        load_samples(DataSource(paths=paths, path_pattern="{subject}/*"))
