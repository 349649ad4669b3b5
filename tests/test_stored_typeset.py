"""Typesetting jobs that release 0.2.0 left unfinished keep their assets and pinned templates, on both databases.

`stored/typeset/` has its task database and file store. Each job has an image as its logo, and pinned the first version
of the template `label`. A second version was added afterwards, which prints "Second edition".
"""

from pathlib import Path

import pymupdf
import pytest

from tests.cluster import Cluster
from tests.stored.restore import restore
from tests.test_stored import files_of, stored_job

STORED = Path(__file__).with_name("stored") / "typeset"


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, database_options):
    cluster = Cluster(tmp_path_factory.mktemp("typeset"), options=database_options())
    restore(cluster, STORED, without_windows=True)
    with cluster:
        yield cluster


def finish(cluster, cmd_id, action):
    """Returns the text and the number of images of each page."""
    cluster.steer(stored_job(cluster, cmd_id), action).raise_for_status()
    [pdf] = files_of(cluster, cmd_id)
    return [(page.get_text().strip(), len(page.get_images())) for page in pymupdf.open(stream=pdf)]


@pytest.mark.parametrize(("cmd_id", "action"), [("paused", "resume"), ("cancelled", "retry")])
def test_a_job_that_had_not_begun_uses_its_template_and_its_asset(upgraded, cmd_id, action):
    """Only the paused job names its template."""
    assert finish(upgraded, cmd_id, action) == [("First edition: fig 1", 1)]


def test_a_mail_merge_continues_after_the_first_of_its_four_batches(upgraded):
    assert finish(upgraded, "half-done", "resume") == [(f"First edition: fig {number}", 1) for number in range(1, 752)]
    stages = [step["stage"] for step in upgraded.history(stored_job(upgraded, "half-done"))]
    assert stages == ["typeset", *["typeset-deferred"] * 4, "merge"]
