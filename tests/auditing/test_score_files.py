"""Score files in the forms that this field has. All are synthetic."""

import pytest
from helpers import refusal
from score_frames import as_json, counts

LIVE, ATTACKS = (0.9, 0.8, 0.7, 0.4), (0.6, 0.3, 0.2, 0.1)


@pytest.fixture
def write(tmp_path):
    def write(lines, name="scores", encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding)
        return tmp_path / name

    return write


def rates(*arguments, threshold="0.5"):
    found = as_json("audit", *arguments, "--threshold", threshold)["overall"]
    return counts(found["bpcer"]), {kind: counts(rate) for kind, rate in found["apcer"].items()}


def lines(form, live, attack):
    rows = [(live, score) for score in LIVE] + [(attack, score) for score in ATTACKS]
    return [form.format(n=n, label=label, score=score) for n, (label, score) in enumerate(rows)]


def test_one_other_word_is_the_attack(write):
    path = write(["label,score", *lines("{label},{score}", "genuine", "impostor")])
    assert rates(path, "--bona-fide-label", "genuine") == ((1, 4), {"attack": (1, 4)})


def test_further_label_values_are_attack_types_once_named(write):
    rows = [f"{label},{s}" for label, s in zip("11110022", LIVE + ATTACKS, strict=True)]
    given = (write(["label,score", *rows]), "--bona-fide-label", "1")
    assert "0, 2 with --attack-label" in refusal("audit", *given, code="unknown_label")
    found = rates(*given, "--attack-label", "0", "--attack-label", "2")
    assert found == ((1, 4), {"0": (1, 2), "2": (0, 2)})


@pytest.mark.parametrize("model", ["", "model "])
@pytest.mark.parametrize("prefix", ["", "attack/"])
def test_bobs_four_and_five_columns(write, model, prefix):
    rows = [f"u{n} {model}u{n} u{n}/real_a {score}" for n, score in enumerate((2.5, 1.5, -0.5))]
    attacks = (("print", -2.0), ("print", 0.5), ("replay", -1.0))
    rows += [f"u{n} {model}{prefix}{k} u{n}/{k}_a {s}" for n, (k, s) in enumerate(attacks)]
    assert rates(write(rows), threshold="0") == ((1, 3), {"print": (1, 2), "replay": (0, 1)})


@pytest.mark.parametrize("form", ["{score}", "{n}.png {score}", "{score:e}"])
def test_a_list_for_each_class(write, form):
    rows = lines(form, "", "")
    genuine, impostor = write(rows[:4], "genuine.txt"), write(rows[4:], "impostor.txt")
    assert "--attack-scores" in refusal("audit", genuine, code="missing_column")
    assert rates(genuine, "--attack-scores", impostor) == ((1, 4), {"attack": (1, 4)})


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ([], "{n}.png {label} {score}"),
        ([], "my files/{n}.png  {score} {label}"),
        ([], "{label},{score}"),
        (["# made by a script"], "{score} {label}"),
        (["label score"], "{label} {score}"),
        ([], "{label}/{n}.png {score}"),
        (["filename,score"], "C:\\spoof\\{label}\\{n}.png,{score}"),
    ],
)
def test_lists_with_spaces_no_header_or_labels_in_the_path(write, header, form):
    assert rates(write([*header, *lines(form, "real", "spoof")])) == ((1, 4), {"attack": (1, 4)})


def test_a_doubtful_column_of_a_list_is_named_by_its_number(write):
    path = write(lines("{n}.png {label} {n} {score}", 1, 0))
    assert "--column label=column_2" in refusal("audit", path, code="missing_column")
    named = ("--column", "label=column_2", "--bona-fide-label", "1")
    assert rates(path, *named) == ((1, 4), {"attack": (1, 4)})


def test_labels_in_the_path_beside_a_detectors_own_columns(write):
    scores = {"real": (0.02, 0.1, 0.7), "spoof": (0.95, 0.8, 0.3)}
    rows = [
        f"{folder}/{score}.jpg,{score},{'attack' if score > 0.5 else 'bonafide'},"
        for folder, own in scores.items()
        for score in own
    ]
    header = "filename,attack_score,predicted_label,error"
    options = ("--column", "score=attack_score", "--higher-is", "attack")
    assert rates(write([header, *rows]), *options) == ((1, 3), {"attack": (1, 3)})
    stray = write([header, *rows, "other/a.jpg,0.1,attack,"])
    assert "row 8: path 'other/a.jpg'" in refusal("audit", stray, *options, code="unknown_label")


def test_a_guessed_encoding_is_named_and_a_stated_one_is_used(write):
    rows = ["label,score,subject,site", "live,0.9,a,Åsa", "live,0.8,b,Lund", "spoof,0.1,c,Åsa"]
    command = ("audit", write(rows, encoding="cp1252"), "--threshold", "0.5", "--by", "site")
    found = as_json(*command)
    taken = found["warnings"][-1].partition("was read as ")[2].partition(".")[0]
    assert set(found["groups"]["site"]["values"]) == {"Åsa".encode("cp1252").decode(taken), "Lund"}
    stated = as_json(*command, "--encoding", "cp1252")
    assert (set(stated["groups"]["site"]["values"]), stated["warnings"]) == ({"Åsa", "Lund"}, [])
    assert "'rot13'" in refusal(*command, "--encoding", "rot13", code="bad_encoding")
    write(rows)
    assert "Åsa" in as_json(*command, "--encoding", "cp1250")["groups"]["site"]["values"]
