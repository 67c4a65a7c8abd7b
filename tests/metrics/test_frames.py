import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from gswm_jax.metrics import psnr, ssim


def test_scores_agree_with_scikit_image():
    rng = np.random.default_rng(0)
    truth = rng.random((3, 20, 31, 3)).cumsum(2) / 31
    frames = np.clip(truth + rng.normal(size=truth.shape) * [[[[0.01]]], [[[0.1]]], [[[1]]]], 0, 1)
    pairs = list(zip(truth, frames, strict=True))
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": -1}
    expected_ssim = [structural_similarity(*pair, data_range=1, **wang) for pair in pairs]
    np.testing.assert_allclose(ssim(frames, truth), expected_ssim, atol=1e-4)
    np.testing.assert_allclose(psnr(frames, truth), [peak_signal_noise_ratio(*p) for p in pairs])


def test_known_answers():
    gray = np.full((16, 16, 3), 0.5)
    np.testing.assert_allclose([psnr(gray + 0.1, gray), psnr(gray, gray)], [20, 60])
    np.testing.assert_allclose(ssim(gray, gray), 1, atol=1e-6)
    assert np.isnan(ssim(gray[:8], gray[:8]))
