"""Writing a report as a PDF that a laboratory can sign and hand over."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from padlab.report.details import with_details
from padlab.report.origin import Origin
from padlab.report.output import check_document_output
from padlab.report.page import Block, Page, Section, TextTable
from padlab.report.pdf import SignOff, page_pdf
from padlab.support.files import write_file
from padlab.support.version import padlab_version

_STATEMENT = (
    "This report describes the captures that were tested. It is not a certificate, and claims "
    "no conformance with ISO/IEC 30107-3 or any other scheme. The appendix names the inputs."
)
_NO_HASH = "no file, so no hash"


def write_document(
    page: Page, origin: Origin, details: Mapping[str, str], path: Path, *, overwrite: bool
) -> Path:
    check_document_output(path, (given.path for given in origin.inputs), overwrite=overwrite)
    page = with_details(
        page, {**details, "Date": details.get("Date") or str(datetime.date.today())}
    )
    version = f"padlab {padlab_version()}"
    hashes = [
        (f"{origin.without_folders(str(given.path or given.name))}\n{given.digest() or _NO_HASH}",)
        for given in origin.inputs
    ]
    record: list[Block] = [
        f"Command: {origin.command}",
        TextTable("inputs", "", ("Input, and its SHA-256 hash",), hashes),
    ]
    page = replace(page, sections=[*page.sections, Section("Inputs and command", record)])
    sign_off = SignOff(_STATEMENT, version)
    write_file(path, page_pdf(page, sign_off), private=page.private)
    page.say_if_private()
    return path
