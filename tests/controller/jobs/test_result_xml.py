from datetime import UTC, datetime

from hypothesis import example, given
from hypothesis import strategies as st
from lxml import etree

from oakgall.controller.doors.command_xml import XSD
from oakgall.controller.jobs.result_xml import NAMESPACE, results_xml
from oakgall.model.job import FailedDocument, Job, JobError, JobFinding, ResultFile, StageSummary

SCHEMA = etree.XMLSchema(etree.fromstring(XSD))


def is_allowed_in_xml(character):
    code = ord(character)
    return code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or code > 0xFFFF


@given(st.text(min_size=1))
@example('<a b="&amp;\'">]]>\r\n\t\0\x1b\ud800\uffff\U0001f600')
def test_any_text_is_read_back_unchanged_except_for_characters_that_xml_forbids(text):
    files, stages = [ResultFile(text, text, 1, "00", text)], [StageSummary(text, "failed", text)]
    findings = [JobFinding(text, text, text, 2, text), JobFinding("a", "b", "c")]
    error = JobError(text, text, text, "input", [FailedDocument(text, (), text, text)])
    now = datetime.now(UTC)
    job = Job("1", text, text, "failed", None, files, stages, findings, error, text, text, 0, now, now, now, 5, 2)

    results = etree.fromstring(results_xml([job], NAMESPACE))

    SCHEMA.assertValid(results)
    [result] = results
    expected = "".join(each if is_allowed_in_xml(each) else "\ufffd" for each in text)
    assert {result.findtext(path) for path in ("{*}CmdId", "{*}Finding", "{*}Error/{*}Failed")} == {expected}
    assert (result.find("{*}File").get("name"), result.get("file_count")) == (expected, "5")
    assert [finding.get("page") for finding in result.iter("{*}Finding")] == ["2", None]
