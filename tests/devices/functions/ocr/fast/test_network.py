"""The fast engine's network, lexicon and decoder."""

import numpy as np
import pytest

from oakgall.devices.functions.ocr import tessdata
from oakgall.devices.functions.ocr.fast import network, traineddata
from oakgall.devices.functions.ocr.fast.ctc import CtcDecoder
from oakgall.devices.functions.ocr.fast.lexicon import Lexicon
from tests.devices.functions.ocr.scans import picture, place_of


@pytest.fixture(scope="module")
def english():
    return traineddata.read_model(tessdata.installed_models({})["eng"])


def in_plain_numpy(model, line_image):
    """Computes the network as Tesseract defines it, one time step at a time."""

    def layer(weights, inputs):
        return inputs @ weights.dequantised[:, :-1].T + weights.dequantised[:, -1]

    def lstm(gates, steps):
        output = state = np.zeros((*steps.shape[1:-1], len(gates[0].scales)))
        for step in steps:
            cell, *others = (layer(gate, np.concatenate([step, output], axis=-1)) for gate in gates)
            input_gate, forget_gate, output_gate = 1 / (1 + np.exp(-np.array(others)))
            state = forget_gate * state + input_gate * np.tanh(cell)
            yield (output := output_gate * np.tanh(state))

    patches = np.lib.stride_tricks.sliding_window_view(np.pad(line_image, 1), (3, 3)).swapaxes(2, 3)
    features = np.tanh(layer(model.convolution, patches.reshape(*line_image.shape, 9)))
    *_, value = lstm(model.lstms[0], features.reshape(model.height // 3, 3, -1, 3, 16).max(axis=(1, 3)))
    for gates, direction in zip(model.lstms[1:], (1, -1, 1), strict=True):
        value = np.array(list(lstm(gates, value[::direction])))[::direction]
    scores = np.exp(layer(model.output, value))
    return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("saturates", [network.int8_kernels_saturate(), True])
def test_the_graphs_match_numpy_for_every_line_of_a_batch(english, monkeypatch, saturates):
    monkeypatch.setattr(network, "int8_kernels_saturate", lambda: saturates)
    top = round(place_of("harbour").y0 * 150 / 72) - 6
    line = np.asarray(picture(dpi=150), np.float32)[top : top + 36] / 127.5 - 1
    line_images = [line[:, 36:636], line[:, 36:216], line[:, 300:801]]
    results = dict(network.LstmNetwork(english).run(line_images))
    for index, line_image in enumerate(line_images):
        expected = in_plain_numpy(english, line_image)
        assert (expected.argmax(axis=1) != english.blank).sum() > 10
        assert np.abs(results[index] - expected).sum(axis=1).mean() < 0.06


def test_the_lexicon_knows_words_and_numbers_within_punctuation(english):
    known = Lexicon(english).knows
    assert all(map(known, ["harbour", "Harbour", "(harbour’s),", "well-known", "1,250.00", "two words"]))
    assert not any(map(known, ["harb0ur", "harbou", "harbourq", "well-knqwn", "1O5", "…"]))


@pytest.mark.parametrize(("probability", "expected"), [(0.3, "the harbour"), (0.02, "the harb0ur")])
def test_a_known_word_wins_only_if_it_is_nearly_as_probable(english, probability, expected):
    code = {character: codes[0] for character, codes in zip(english.characters, english.codes, strict=True)}
    probabilities = np.zeros((35, len(english.output.scales)), np.float32)
    probabilities[1::3, english.blank] = probabilities[0::3, english.blank] = 1
    probabilities[np.arange(2, 35, 3), [code[character] for character in "the harb0ur"]] = 1
    probabilities[26, [code["0"], code["o"]]] = 1 - probability, probability
    assert (
        "".join(character.text for character in CtcDecoder(english, Lexicon(english)).decode(probabilities)) == expected
    )
