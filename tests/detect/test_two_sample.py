import numpy as np
import pytest
from scipy import signal, special, stats

from twin.detect.spectral import Spectral
from twin.detect.two_sample import Reference, cvm_p_value, ks_p_value, signed_statistics


@pytest.mark.parametrize(("n", "m"), [(32, 256), (25, 777), (600, 301)])
def test_statistics_and_p_values_equal_scipys(n, m):
    random = np.random.default_rng(n)
    references = np.sort(random.normal(size=(5, m)))
    samples = random.normal(np.linspace(-0.4, 0.4, 5)[:, None], size=(3, 5, n))
    # Ranks keep the order, and no two of them tie in float32.
    ranks = stats.rankdata(np.append(references, samples)).astype(np.float32)
    references, samples = ranks[: 5 * m].reshape(5, m), ranks[5 * m :].reshape(3, 5, n)
    ks, cvm = np.abs(signed_statistics(samples, references))
    pairs = samples.astype(float), references.astype(float)
    expected_ks = stats.ks_2samp(*pairs, axis=-1, method="asymp")
    expected_cvm = stats.cramervonmises_2samp(*pairs, axis=-1, method="asymptotic")
    np.testing.assert_allclose(ks, expected_ks.statistic, atol=1e-12)
    np.testing.assert_allclose(cvm, expected_cvm.statistic, atol=1e-9)
    np.testing.assert_allclose(ks_p_value(ks, n, m), expected_ks.pvalue, atol=1e-9)
    np.testing.assert_allclose(cvm_p_value(cvm, n, m), expected_cvm.pvalue, atol=1e-7)


def test_the_sign_says_which_sample_is_larger():
    reference = Reference.of(np.random.default_rng(0).normal(size=(2, 500)), n=50, most=256)
    samples = np.random.default_rng(1).normal([[1.0], [-1.0]], size=(1, 2, 50))
    assert (reference.compare(samples)[:, 0] * [1, -1] > 4).all()


def test_the_monitors_p_values_in_time_psd_and_stft_are_scipys():
    random = np.random.default_rng(2)
    spectral = Spectral.fit(random.normal(size=(40, 2048, 2)), block_samples=256)
    span = 1.05 * random.normal(size=(1, 2048, 2))
    length = spectral.frame_samples
    window = signal.windows.cosine(length)
    power = (
        np.abs(signal.ShortTimeFFT(window, length, 1).stft(span[0].T, k_offset=length // 2, p0=0, p1=32)) ** 2
    )
    samples = np.abs(span[0].T), power.mean(axis=2) / spectral.mean_power, power.reshape(-1, 32)
    for scores, sample, reference in zip(spectral.compare(span), samples, spectral.references, strict=True):
        ks, cvm = 2 * special.ndtr(-np.abs(scores[:, 0]))
        values = reference.values.astype(float)
        np.testing.assert_allclose(
            ks, stats.ks_2samp(sample, values, axis=1, method="asymp").pvalue, atol=2e-3
        )
        np.testing.assert_allclose(cvm, stats.cramervonmises_2samp(sample, values, axis=1).pvalue, atol=2e-3)
