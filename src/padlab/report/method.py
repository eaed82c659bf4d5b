"""How the figures were worked out, for a reader who has only the report."""

from padlab.metrics.intervals import FEW_SUBJECTS
from padlab.report.page import Section
from padlab.report.wording import margin_text
from padlab.support.version import padlab_version

_RATES = (
    "Rates follow ISO/IEC 30107-3. APCER is the share of attacks accepted, for each attack type. "
    "BPCER is the share of bona fide captures rejected. A capture with no decision is in neither. "
    "It is counted in APNRR if it is an attack, and otherwise in BPNRR and in the share of bona "
    "fide not accepted. ACER is the mean of BPCER and the APCER named beside it. Accuracy, EER "
    "and AUC cover the captures that got a decision, with all attack types pooled."
)
_INTERVALS = (
    "The small figures are 95% intervals. The subject is the unit, since one person's captures "
    "are not independent. Each bound comes from a Bayesian bootstrap over subjects, with one "
    "extra subject who always fails (for the upper bound) or never fails (for the lower). With "
    "one capture per subject, this is the Clopper-Pearson interval. It errs on the wide side, and "
    "treats the threshold as fixed. A rate is marked as coming from few people where they carry "
    f"less information than {FEW_SUBJECTS} subjects with equal numbers of captures. Where rows "
    "name no subject, the unit is what a run's split kept together, or else the video, or else "
    "the capture, and verdicts are withheld."
)
_VERDICTS = (
    "Two rates are compared by a t test over subjects, which is paired for subjects who are on "
    "both sides, or by Fisher's exact test over subjects where that gives the smaller p. The "
    "verdict is “differs” where p is below 0.05 after Holm's adjustment. That adjustment covers "
    "all the comparisons of the detectors, or all those of one column: each pair of groups, and "
    "each group against all the rest. Otherwise the verdict is “equivalent” where the whole "
    "interval, widened for subjects whom the sample may have missed, lies within {margin} of "
    "zero. In any other case it is “inconclusive”. The intervals are not adjusted. The number of "
    "further people is a rough guide. It counts both sides together, and assumes that the new "
    "people resemble those tested."
)
_GROUPS = (
    "Groups' APCERs are compared on the attack types that both groups have, weighted to the same "
    "mix. A group with no attacks of its own uses the attacks that have no group. These are "
    "marked as shared, and its APCER is not compared. Rows with no value are shown as unknown, "
    "and are left out of every comparison and gap. FDR, the inequity rate and GARBE give equal "
    "weight to BPCER and APCER."
)

RETRIES = (
    "A transaction gets in if any of its attempts is accepted. An attacker uses every retry that "
    "is allowed: if 5 in 100 single attempts get in, up to 15 in 100 transactions of three "
    "attempts do. Limits therefore apply to transactions."
)
TERMS = Section(
    "Terms",
    [
        "Bona fide, or live, captures are those of real people. APCER is the share of attacks let "
        "in, and BPCER the share of live captures called attacks. Both leave out captures with no "
        "decision: APNRR and BPNRR are the shares of those. A live capture is “not accepted” if it "
        "is called an attack or gets no decision. ACER is the mean of APCER and BPCER, and pooled "
        "means all attack types together. Dev is the set of captures that is kept apart from the "
        "test, on which a threshold can be chosen.",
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
