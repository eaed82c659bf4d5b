"""What each technical term means, said where a reader first meets it."""

import re
from dataclasses import replace

from padlab.report.page import Block, Page, TextTable

_MEANINGS = {
    "[Bb]ona fide": "Bona fide captures are those of real people.",
    "APCER": "APCER is the share of attacks let in.",
    "BPCER": "BPCER is the share of real people's captures rejected.",
    "APNRR": "APNRR is the share of attacks that got no decision.",
    "BPNRR": "BPNRR is the share of real people's captures that got no decision.",
    "ACER": "ACER is the mean of APCER and BPCER.",
    "[Pp]ooled": "Pooled means all attack types together.",
    "EER|eer": "EER is the error rate at the threshold where both kinds of error are equal.",
    "AUC": "AUC is the chance that a live capture scores better than an attack.",
    "DET": "A DET curve shows both error rates at every threshold; lower left is better.",
    "ROC": "A ROC curve shows real people accepted against attacks let in; upper left is better.",
    "[Dd]ev": "Dev is the set of captures kept for choosing the threshold.",
    "[Aa]djusted p": (
        "An adjusted p below 0.05 means that chance is an unlikely cause, even allowing for the "
        "number of comparisons."
    ),
    "FDR": "FDR, the inequity rate and GARBE each sum up how unevenly errors fall on the groups.",
    "confounded": "Confounded columns go together, so that their effects cannot be told apart.",
}


class Explainer:
    """Remembers which terms it has explained."""

    def __init__(self) -> None:
        self._left = dict(_MEANINGS)

    def text(self, text: str, beside: str = "") -> str:
        """With the meanings of the new terms in it, and of those `beside` it."""
        new = [term for term in self._left if re.search(rf"\b(?:{term})\b", f"{text} {beside}")]
        return " ".join(filter(None, [text, *(self._left.pop(term) for term in new)]))

    def block(self, block: Block) -> Block:
        if isinstance(block, str):
            return self.text(block)
        labels = []
        if isinstance(block, TextTable):
            labels = [*block.header, *(row[0] for row in block.rows)]
        return replace(block, caption=self.text(block.caption, " ".join(labels)))


def explained(page: Page) -> Page:
    """The opening is in plain words, and the method, which comes last, defines its own."""
    explainer = Explainer()
    findings = [explainer.text(finding) for finding in page.findings]
    *results, method = page.sections
    sections = [replace(s, blocks=[explainer.block(b) for b in s.blocks]) for s in results]
    return replace(page, findings=findings, sections=[*sections, method])
