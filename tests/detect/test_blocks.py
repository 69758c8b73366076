"""The compiled passes over a Prediction, against their formulas."""

from types import SimpleNamespace

import numpy as np
import pytest

from twin.compute.lanes import aligned
from twin.detect.blocks import Blocks
from twin.detect.fourier import frame_powers
from twin.detect.intervals import MISS_RATE
from twin.detect.leans import RIDGE
from twin.detect.loops import whole_lanes
from twin.signals import Prediction

BLOCK = 32


def made_up(outputs, count, **more):
    random, samples = np.random.default_rng(count), 3 * BLOCK
    measured, residual, response = random.normal(size=(3, samples, outputs))
    valid, load = random.random(samples) < 0.9, random.normal(50, size=(samples, 2))
    load[5, 1] = np.nan
    activity, reach, noise = random.uniform(0.5, 2, (3, samples))
    slopes = random.normal(size=(samples, outputs, count))
    intervals = (measured, 0 * measured, 0 * measured - 1, 0 * measured + 1, measured[:, :0])
    parts = (valid, residual * valid[:, None], slopes, load, response, activity, True, reach)
    return Prediction(*intervals, *parts, noise=noise, **more)


def cut(values):
    return values.reshape(-1, BLOCK, *values.shape[1:])


@pytest.mark.parametrize(("outputs", "count"), [(1, 1), (4, 16), (3, 19), (5, 41)])
def test_the_sums_over_each_block(outputs, count):
    prediction = made_up(outputs, count)
    blocks, residual = Blocks.of(prediction, BLOCK), cut(prediction.residual)
    scaled = cut(prediction.sensitivities * (prediction.valid / prediction.noise)[:, None, None])
    normals = np.einsum("bkoi,bkoj->bij", scaled, np.concatenate([scaled, residual[..., None]], axis=3))
    np.testing.assert_allclose(blocks.normals, normals, atol=1e-3)
    scores = np.einsum("bko,bkoi->bki", residual, cut(prediction.sensitivities))
    np.testing.assert_allclose(blocks.scores, scores, atol=1e-5)
    np.testing.assert_allclose(blocks.power, np.mean(residual**2, axis=(1, 2)), rtol=1e-5)
    rates = np.mean(cut(np.abs(prediction.measured) > 1), axis=1, where=cut(prediction.valid)[..., None])
    np.testing.assert_allclose(blocks.misses**2 / 4 * (1 - MISS_RATE) - 3 / 8, BLOCK * rates)
    powers = [
        cut(np.nan_to_num(part)).var(axis=1).mean(axis=1) for part in (prediction.load, prediction.response)
    ]
    powers += [cut(prediction.activity).mean(axis=1), cut(prediction.reach).max(axis=1) ** 2]
    np.testing.assert_allclose(blocks.levels, np.log(powers).T / 2, atol=1e-5)


def test_scores_are_blind_to_what_the_twin_follows():
    prediction = made_up(2, 5, surroundings=SimpleNamespace(followed=2, coordinates=np.ones((3 * BLOCK, 1))))
    prediction.sensitivities[..., 4] += prediction.sensitivities[..., 3]
    slopes, residual = prediction.sensitivities[:BLOCK].reshape(-1, 5), prediction.residual[:BLOCK].ravel()
    information = slopes[:, 3:].T @ slopes[:, 3:] * (1 + RIDGE * np.eye(2))
    left = residual - slopes[:, 3:] @ np.linalg.solve(information, slopes[:, 3:].T @ residual)
    np.testing.assert_allclose(Blocks.of(prediction, BLOCK).scores[0].sum(axis=0), left @ slopes, atol=1e-4)


@pytest.mark.parametrize("length", [2, 16, 512])
@pytest.mark.parametrize("centred", [False, True])
def test_the_frames_powers_are_numpys(length, centred):
    random = np.random.default_rng(length)
    spans, window = random.normal(1, size=(3, 5 * length, 2)), np.float32(random.random(length))
    spans[1, 3, 0] = np.nan
    frames = np.nan_to_num(spans).reshape(3, 5, length, 2).transpose(0, 3, 1, 2)
    frames = frames - centred * frames.mean(axis=3, keepdims=True)
    expected = np.abs(np.fft.rfft(frames * window)).swapaxes(2, 3) ** 2
    np.testing.assert_allclose(frame_powers(spans, window, centred=centred), expected, rtol=1e-4, atol=1e-3)


def test_rows_are_copied_only_where_they_are_not_padded_already():
    rows = aligned(6, 4, 32)
    rows[:] = np.random.default_rng(0).normal(size=rows.shape)
    for view, is_shared in ((rows[2:, :, :18], True), (rows[::2, :, :18], False), (rows[..., :5], False)):
        whole = whole_lanes(view)
        assert whole.flags.c_contiguous and np.shares_memory(whole, rows) == is_shared
        np.testing.assert_array_equal(whole[..., : view.shape[2]], view)
