"""Adds to a study the models that --model names and that its file does not list."""

import fnmatch
import re
from collections.abc import Mapping, Sequence

from padlab.models.option_values import option_values
from padlab.models.registry import all_models, find_model
from padlab.studies.study_file import ModelEntry, Study, check_dependencies, check_settings
from padlab.support.errors import PadlabError


def with_extra_models(
    study: Study, typed: Sequence[str], options: Mapping[str, str]
) -> tuple[Study, list[str]]:
    """Return the study with the added models, and the patterns of the models that are to run.

    There are no patterns, and so all models run, unless --model also names some of the study's.
    The added models come first, so that a fault in one shows before the others have trained.
    """
    added: dict[str, ModelEntry] = {}
    patterns = []
    for model in dict.fromkeys(typed):
        is_listed = fnmatch.filter(study.models, model.lower())
        if is_listed or not (":" in model or model.lower() in all_models()):
            patterns.append(model)
            continue
        label = find_model(model).name
        name = re.sub(r"\W+", "-", label.lower().replace(".py:", ":")).strip("-")[:64]
        if name in added or name in study.models:
            raise PadlabError(
                f"--model {model} would be called '{name}', as another model of the study is. "
                "Rename its file or function, or list it in a study file under a name of its own.",
                "repeated_name",
            )
        settings = {"model": model, "model_options": option_values(model, options)}
        check_settings(settings, "The command line")
        added[name] = ModelEntry.model_validate({"label": label, **settings})
    if options and not added:
        raise PadlabError(
            "--model-option is for a model that --model adds, and none is added. To change one of "
            "the study's own models, edit the file that --print-toml prints.",
            "unused_option",
        )
    study = study.model_copy(update={"models": added | study.models})
    check_dependencies(study, "The command line")
    return study, [*patterns, *added] if patterns else []
