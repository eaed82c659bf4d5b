import copy
import json
import pickle

import pytest

from padlab.support.advice import CodedWarning, fact_of, prefixed, with_names
from padlab.support.progress import log


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda w: pickle.loads(pickle.dumps(w))]
)
def test_a_copy_keeps_its_code_and_the_form_without_names(copied):
    warning = copied(with_names("2 people are in both", ["ann", "bo"], code="leak"))
    assert warning == "2 people are in both: ann, bo."
    assert (warning.code, warning.fact) == ("leak", "2 people are in both.")
    assert json.loads(json.dumps(warning)) == warning


def test_a_shortened_or_prefixed_warning_keeps_its_code():
    warning = prefixed("Dev: ", CodedWarning("Few people.", "few_subjects", "Add some."))
    assert (warning, warning.code) == ("Dev: Few people. Add some.", "few_subjects")
    assert (fact_of(warning), fact_of(warning).code) == ("Dev: Few people.", "few_subjects")


def test_a_logged_warning_is_printed_with_its_code(capsys, monkeypatch):
    monkeypatch.setattr(log, "propagate", False)
    log.warning(CodedWarning("Few people.", "few_subjects", "Add some."))
    assert capsys.readouterr().err == "Warning [few_subjects]: Few people. Add some.\n"
