import pytest

from oakgall.devices.formats.encodings import Decoder


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp"])
def test_japanese_that_is_all_hiragana_is_detected(encoding):
    """This fails if a new version of chardet ignores the private constant that `encodings.py` sets."""
    text, decoder = "ありがとうございます。またあした、あいましょう。", Decoder("a.txt")
    assert (decoder.decode(text.encode(encoding)), decoder.findings) == (text, [])
