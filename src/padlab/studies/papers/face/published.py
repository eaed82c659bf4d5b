"""The face paper's own figures on CeFA, in per cent. padlab has not reproduced them."""

from padlab.support.advice import CodedWarning

CAUTION = CodedWarning(
    "Figures marked as published come from the paper, and were not measured here. The paper's "
    "labels appear to differ from the file names, from which padlab reads its labels. Its "
    "zero-shot set has 30,000 live Central Asian frames and no print or replay attack, although "
    "three quarters of that group's videos are attacks. The two sets of figures therefore cannot "
    "be compared directly.",
    "not_comparable",
)

OVERALL = {
    "resnet18": "90.15, 5.21, 1.90, 0.9987",
    "vit-tiny": "96.48, 1.05, 1.28, 0.9975",
    "deit-s": "97.27, 1.45, 0.86, 0.9997",
}
"""Table I: accuracy, ACER, EER and AUC."""

SUBGROUPS = {
    "vit-tiny": {
        "AF": "1.26, 1.45, 1.35",
        "CA": "0.07, 2.04, 1.05",
        "EA": "0.00, 0.81, 0.41",
        "3d_mask": "0.06, 1.84, 0.95",
        "silicone_mask": "0.00, 1.84, 0.92",
    },
    "deit-s": {
        "AF": "0.60, 0.73, 0.66",
        "CA": "0.00, 2.89, 1.45",
        "EA": "0.60, 0.47, 0.53",
        "3d_mask": "0.60, 0.60, 0.60",
        "silicone_mask": "0.00, 2.89, 1.45",
    },
    "resnet18": {
        "AF": "0.29, 0.38, 0.34",
        "CA": "0.00, 10.44, 5.22",
        "EA": "0.29, 0.18, 0.24",
        "3d_mask": "0.29, 0.28, 0.29",
        "silicone_mask": "0.00, 10.44, 5.22",
    },
}
"""Tables II to IV: APCER, BPCER and ACER."""

ZERO_SHOT = {
    "deit-s": "97.27, 0.9997, 0.00, 2.89, 1.45, 0.86",
    "resnet18": "90.20, 0.9987, 0.00, 10.44, 5.22, 1.89",
}
"""Table V: accuracy, AUC, APCER, BPCER, ACER and EER."""
