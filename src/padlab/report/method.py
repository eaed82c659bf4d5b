"""How the figures were worked out, for a reader who has only the report."""

from padlab.metrics.intervals import FEW_SUBJECTS
from padlab.report.page import Section
from padlab.report.wording import margin_text
from padlab.support.version import padlab_version

_RATES = (
    "Rates follow ISO/IEC 30107-3. APCER is the share of attacks accepted, for each attack type; "
    "BPCER is the share of bona fide rejected. A capture with no decision is in neither: it is "
    "counted in APNRR or BPNRR, and in the share of bona fide not accepted. ACER is the mean of "
    "BPCER and the APCER named beside it. Accuracy, EER and AUC cover the answered captures, with "
    "attack types pooled."
)
_INTERVALS = (
    "The small figures are 95% intervals. The subject is the unit, since one person's captures "
    "are not independent. Each bound comes from a Bayesian bootstrap over subjects with one more "
    "subject added, who always fails or never does. With one capture a subject this is the "
    "Clopper-Pearson interval. It errs on the wide side, and takes the threshold as fixed. A rate "
    f"rests on few subjects where they are worth fewer than {FEW_SUBJECTS} of equal weight. "
    "Where rows name no subject, each unit of a run's split, each video or else each capture "
    "stands in for one, and verdicts are withheld."
)
_VERDICTS = (
    "Two rates are compared by a t test over subjects, paired for those who are on both sides. "
    "The verdict is “differs” where p is below 0.05 after Holm's adjustment over all the "
    "comparisons of the detectors, or of one column: its pairs of groups, and each group against "
    "all the rest. Otherwise it is “equivalent” where the whole interval, widened "
    "for subjects whom the sample may have missed, lies within {margin} of zero, and else "
    "“inconclusive”. The intervals are not adjusted. The number of further "
    "subjects is a rough guide, over both sides, and assumes that they resemble those seen."
)
_GROUPS = (
    "Groups' APCERs are compared on the attack types that both have, reweighted to one mix. A "
    "group with no attacks of its own takes those that have no group, marked as shared, and its "
    "APCER is not compared. Rows with no value are shown as unknown, and are in no comparison or "
    "gap. FDR, the inequity rate and GARBE weigh BPCER and APCER equally."
)

RETRIES = (
    "A transaction gets in if any of its attempts is accepted. An attacker uses every retry that "
    "is allowed: if 5 in 100 single attempts get in, up to 15 in 100 transactions of three "
    "attempts do. Limits therefore apply to transactions."
)
TERMS = Section(
    "Terms",
    [
        "Bona fide captures are those of real people. APCER is the share of attacks let in, and "
        "BPCER the share of real people's captures rejected. APNRR and BPNRR are the shares of "
        "each that got no decision. ACER is the mean of APCER and BPCER, and pooled means all "
        "attack types together. Dev is the set of captures that is kept apart from the test, on "
        "which a threshold can be chosen.",
        "EER is the error rate at the threshold where both kinds of error are equal, and AUC the "
        "chance that a live capture scores better than an attack. DET and ROC curves show the "
        "errors at every threshold. An adjusted p below 0.05 means that chance is an unlikely "
        "cause, even allowing for the number of comparisons. FDR, the inequity rate and GARBE "
        "each sum up how unevenly errors fall on the groups.",
    ],
)


def method_section(margin: float, *, verdicts: bool, groups: bool) -> Section:
    blocks = [_RATES, _INTERVALS]
    blocks += [_VERDICTS.format(margin=margin_text(margin))] if verdicts else []
    blocks += [_GROUPS] if groups else []
    return Section("Method", [*blocks, f"Made with padlab {padlab_version()}."])
