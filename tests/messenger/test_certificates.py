import shutil
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from oakgall.messenger import certificates
from oakgall.model.failure import Fault


def test_certificates_are_made_once_and_for_their_owner_alone(tmp_path):
    certificates.issue(tmp_path, ["a"])
    assert certificates.issue(tmp_path, ["a", "b"]) == [tmp_path / "b.pem"]
    assert {path.stat().st_mode & 0o77 for path in tmp_path.iterdir()} == {0}
    (tmp_path / "ca.key").unlink()
    with pytest.raises(Fault, match=r"no ca\.key"):
        certificates.issue(tmp_path, ["c"])


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("b.key", "a.key", "is not the key of"),
        ("b.pem", "a.pem", "does not have 'a'"),
        ("a.key", "ca.pem", "must be PEM"),
        ("other/ca.pem", "ca.pem", "was not issued by the authority"),
    ],
)
def test_a_mixed_up_file_is_named(tmp_path, source, target, reason):
    certificates.issue(tmp_path, ["a", "b"])
    certificates.issue(tmp_path / "other", [])
    shutil.copy(tmp_path / source, tmp_path / target)
    with pytest.raises(Fault, match=reason):
        certificates.read(tmp_path, "a")


def test_an_old_and_a_new_authority_can_be_trusted_together(tmp_path):
    for name in "old", "new":
        certificates.issue(tmp_path / name, ["a"])
    both = b"".join(path.read_bytes() for path in tmp_path.glob("*/ca.pem"))
    for name in "old", "new":
        (tmp_path / name / "ca.pem").write_bytes(both)
        assert certificates.read(tmp_path / name, "a").authority == both


def test_an_authority_that_has_expired_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(certificates, "_VALIDITY", timedelta(hours=-1))
        certificates.issue(tmp_path, [])
    certificates.issue(tmp_path, ["a"])
    with pytest.raises(Fault, match=r"the authority of a\.pem is valid from"):
        certificates.read(tmp_path, "a")


def test_the_log_warns_before_a_certificate_expires(tmp_path, monkeypatch):
    certificates.issue(tmp_path, [])
    monkeypatch.setattr(certificates, "_VALIDITY", timedelta(days=7))
    certificates.issue(tmp_path, ["a"])
    with capture_logs() as lines:
        for _ in range(2):
            certificates.read(tmp_path, "a")
    assert [line["certificate"] for line in lines] == ["a.pem"]


def test_a_list_of_revoked_certificates_that_cannot_be_read_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "revoked.pem").write_text("scan")
    with pytest.raises(Fault, match=r"revoked\.pem"):
        certificates.revoked_keys(tmp_path)
