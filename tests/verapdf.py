"""Asks veraPDF, which `scripts/setup` installs where conda-forge is at hand. Its JVM is slow to start: ask once."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree

VERAPDF = Path(sys.prefix) / "verapdf" / "share" / "verapdf" / "verapdf"
needs_verapdf = pytest.mark.skipif(not (VERAPDF.exists() and shutil.which("java")), reason="veraPDF is absent")


def violations(paths, flavour="0"):
    """The rules that each file breaks, for those that break any. Names must end in .pdf.

    The flavour is one of 2b, 3b, ua1; by default, each file is held to what it claims (and to 1b if nothing).
    """
    paths = [str(path) for path in paths]
    report = subprocess.run(["sh", VERAPDF, "--flavour", flavour, *paths], capture_output=True).stdout
    jobs = etree.fromstring(report).findall("jobs/job")
    assert len(jobs) == len(paths), "veraPDF passed over some files"
    return {
        Path(job.findtext("item/name")).name: [
            f"{rule.get('clause')}-{rule.get('testNumber')}: {rule.findtext('check/errorMessage')}"
            for rule in job.iter("rule")
        ]
        or ["unreadable"]
        for job in jobs
        if {report.get("isCompliant") for report in job.iter("validationReport")} != {"true"}
    }
