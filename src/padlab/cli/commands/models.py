from padlab.support.extras import missing_module
from padlab.support.terminal import terminal_table


def models() -> None:
    """List the ready detectors and the models to train.

    The list gives their sizes and licences.
    """
    from padlab.ready import padlab_face
    from padlab.ready.names import DEFAULT_DETECTOR, READY

    print(terminal_table([("Ready detector", "What it is"), *READY.items()]))
    print(f"\n{DEFAULT_DETECTOR}: {padlab_face.card().spec.notice}")
    print(
        "Faces are found by YuNet, which is under the MIT licence but was trained on data that is "
        "not for commercial use. Each detector folder's NOTICES.txt has the terms of its parts.\n"
    )
    if missing_module("train"):
        print('To list and train the other models, run in a checkout: pip install ".[train]"')
    else:
        _print_trainable()


def _print_trainable() -> None:
    from padlab.models.cost import measure
    from padlab.models.registry import all_models

    found = dict(sorted(all_models().items()))
    rows = [("Model", "Parameters", "GMAC", "Weights' licence", "What it is")]
    for name, model in found.items():
        cost = measure(name) if model.build else None
        figures = (f"{cost.parameters / 1e6:.1f} M", f"{cost.gmac:.2f}") if cost else ("-", "-")
        rows.append((name, *figures, model.licence, model.summary))
    print(terminal_table(rows, right=(1, 2)))
    print("\nGMAC is billions of multiply-adds for one face, at the model's own input size.")
    print("A run with --from-scratch trains clip, and a finger run trains dino.")
    print("timm:NAME fine-tunes any timm network. probe:NAME freezes it and trains only a head.")
    for notice in {model.notice for model in found.values()} - {None}:
        names = " and ".join(name for name, model in found.items() if model.notice == notice)
        print(f"{names}: {notice}")
    for name, model in found.items():
        if model.options:
            print(f"{name} takes --model-option {', '.join(model.options)}.")
