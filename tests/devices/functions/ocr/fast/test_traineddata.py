"""Parsing of damaged Tesseract model files."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oakgall.devices.functions.ocr import tessdata
from oakgall.devices.functions.ocr.fast import traineddata
from oakgall.devices.functions.ocr.fast.lexicon import Lexicon
from oakgall.devices.functions.ocr.fast.network import LstmNetwork
from oakgall.model.failure import Fault

ENGLISH = tessdata.installed_models({})["eng"].read_bytes()
PART_STARTS = [0, *(offset for offset in struct.unpack_from("<24q", ENGLISH, 4) if offset >= 0)]
LAYER_STARTS = [ENGLISH.index(name) for name in (b"Maxpool", b"SummLSTM", b"RTLReversed", b"Softmax")]

# Sizes, counts and names are at the start of a part or a layer. The rest is weights, for which any value is valid.
positions = st.builds(int.__add__, st.sampled_from(PART_STARTS + LAYER_STARTS), st.integers(0, 250))
garbage = st.binary(min_size=1, max_size=4) | st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\xff\xff\xff\x7f"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tessdata") / "eng.traineddata"


@settings(max_examples=30)
@given(length=st.integers(0, max(PART_STARTS)))
def test_a_file_that_is_cut_short_is_refused(path, length):
    path.write_bytes(ENGLISH[:length])
    with pytest.raises(Fault, match=r"eng\.traineddata is cut short"):
        traineddata.read_model(path)


@given(changes=st.dictionaries(positions, garbage, min_size=1, max_size=2))
def test_a_changed_file_is_refused_or_left_to_tesseract_or_runs(path, changes):
    content = bytearray(ENGLISH)
    for position, replacement in changes.items():
        content[position : position + len(replacement)] = replacement
    path.write_bytes(content)
    with suppress(Fault, traineddata.UnsupportedModel):
        model = traineddata.read_model(path)
        [(_, likelihoods)] = LstmNetwork(model).run([np.ones((model.height, 30), np.float32)])
        assert likelihoods.sum(axis=1) == pytest.approx([1] * 10, abs=1e-3)
        assert not Lexicon(model).knows("hqrbxqr")
