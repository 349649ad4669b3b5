from tests.devices.functions.converter.samples import mail, zip_of
from tests.devices.functions.converter.test_unpack import unpacked


def test_every_leaf_inside_a_mail_says_so(workbench):
    message = bytes(mail(attachments=[("a.html", b"<p>a"), ("b.zip", zip_of({"b.html": "<p>b"}))]))
    parts = unpacked(workbench, zip_of({"mail.eml": message, "outside.html": "<p>c"}))
    assert [bool(part.facts.get("in_mail")) for part in parts] == [True, True, True, False]
