"""The parts of the fast path that can be checked against something independent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oakgall.devices.formats.words import components
from oakgall.devices.functions.ocr import tessdata
from oakgall.devices.functions.ocr.fast import network, traineddata
from oakgall.devices.functions.ocr.fast.ctc import CtcDecoder
from oakgall.devices.functions.ocr.fast.lexicon import Lexicon
from tests.devices.functions.ocr.scans import picture, place_of


@pytest.fixture(scope="module")
def english():
    return traineddata.read_model(tessdata.installed_models({})["eng"])


def in_plain_numpy(model, strip):
    """The network as Tesseract defines it, a step at a time."""

    def layer(weights, inputs):
        return inputs @ weights.dequantised[:, :-1].T + weights.dequantised[:, -1]

    def lstm(gates, steps):
        output = state = np.zeros((*steps.shape[1:-1], len(gates[0].scales)))
        for step in steps:
            cell, *others = (layer(gate, np.concatenate([step, output], axis=-1)) for gate in gates)
            admit, keep, emit = 1 / (1 + np.exp(-np.array(others)))
            state = keep * state + admit * np.tanh(cell)
            yield (output := emit * np.tanh(state))

    patches = np.lib.stride_tricks.sliding_window_view(np.pad(strip, 1), (3, 3)).swapaxes(2, 3)
    features = np.tanh(layer(model.convolution, patches.reshape(*strip.shape, 9)))
    *_, value = lstm(model.lstms[0], features.reshape(model.height // 3, 3, -1, 3, 16).max(axis=(1, 3)))
    for gates, way in zip(model.lstms[1:], (1, -1, 1), strict=True):
        value = np.array(list(lstm(gates, value[::way])))[::way]
    scores = np.exp(layer(model.output, value))
    return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("saturates", [network.int8_kernels_saturate(), True])
def test_the_graphs_compute_the_network_whatever_runs_beside_a_line(english, monkeypatch, saturates):
    monkeypatch.setattr(network, "int8_kernels_saturate", lambda: saturates)
    top = round(place_of("harbour").y0 * 150 / 72) - 6
    line = np.asarray(picture(dpi=150), np.float32)[top : top + 36] / 127.5 - 1
    strips = [line[:, 36:636], line[:, 36:216], line[:, 300:801]]
    results = dict(network.Network(english).run(strips))
    for index, strip in enumerate(strips):
        expected = in_plain_numpy(english, strip)
        assert (expected.argmax(axis=1) != english.blank).sum() > 10
        assert np.abs(results[index] - expected).sum(axis=1).mean() < 0.06


def test_the_lexicon_knows_words_and_numbers_within_punctuation(english):
    known = Lexicon(english).knows
    assert all(map(known, ["harbour", "Harbour", "(harbour’s),", "well-known", "1,250.00", "two words"]))
    assert not any(map(known, ["harb0ur", "harbou", "harbourq", "well-knqwn", "1O5", "…"]))


@pytest.mark.parametrize(("chance", "expected"), [(0.3, "the harbour"), (0.02, "the harb0ur")])
def test_a_known_word_wins_only_a_close_call(english, chance, expected):
    code = {character: codes[0] for character, codes in zip(english.characters, english.codes, strict=True)}
    probabilities = np.zeros((35, len(english.output.scales)), np.float32)
    probabilities[1::3, english.blank] = probabilities[0::3, english.blank] = 1
    probabilities[np.arange(2, 35, 3), [code[character] for character in "the harb0ur"]] = 1
    probabilities[26, [code["0"], code["o"]]] = 1 - chance, chance
    assert (
        "".join(character.text for character in CtcDecoder(english, Lexicon(english)).decode(probabilities)) == expected
    )


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_connect_finds_the_connected_groups(pairs):
    groups = components.union_find(30, *np.array(pairs, np.intp).reshape(-1, 2).T)
    expected = [{each} for each in range(30)]
    for pair in pairs:
        touched = [group for group in expected if group & set(pair)]
        expected = [group for group in expected if group not in touched] + [set().union(*touched)]
    found = [np.flatnonzero(groups == group).tolist() for group in range(groups.max() + 1)]
    assert sorted(found) == sorted(map(sorted, expected))
