"""Image layouts, pixel scales and nearly constant columns of a Diffusion Policy's observations."""

import numpy as np
import pytest
import torch

from heeler import learning
from heeler.learning.diffusion.encoder import ImageEncoder
from heeler.learning.diffusion.normaliser import ObservationNormalizer

TINY = {"steps": 2, "batch_size": 2, "width": 16, "depth": 1}
IMAGES = np.random.default_rng(0).integers(256, size=(4, 16, 24, 3), dtype=np.uint8)
ACTIONS = np.random.default_rng(1).normal(size=(4, 2))


def train_model(images, directory):
    return learning.train_diffusion([(images, ACTIONS)], directory, **TINY).model


def fit_normalizer(rows, actions=None):
    normalizer = ObservationNormalizer(rows.shape[1])
    actions = rows[:, :1] if actions is None else actions
    normalizer.fit(*(torch.tensor(each, dtype=torch.float32) for each in (rows, actions)))
    return normalizer


@pytest.mark.parametrize("shape", [(48, 48, 3), (24, 32, 1), (32, 24, 4), (20, 20, 12), (8, 8, 16)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_both_image_layouts_give_the_same_demonstrations(shape, dtype):
    images = np.random.default_rng(0).integers(256, size=(4, *shape)).astype(dtype)
    for layout in (images, images.transpose(0, 3, 1, 2)):
        data = learning.Demonstrations([(layout, ACTIONS)])
        assert data.image_shape == shape
        np.testing.assert_array_equal(data.episodes[0][0], images.reshape(4, -1))


def test_policy_accepts_both_image_layouts_and_rejects_other_shapes(tmp_path):
    channels_first = IMAGES.transpose(0, 3, 1, 2)
    model = train_model(channels_first, tmp_path)
    expected = learning.ChunkPlayer(model)(IMAGES)
    np.testing.assert_array_equal(learning.ChunkPlayer(model)(channels_first), expected)
    assert learning.ChunkPlayer(model)(channels_first[0]) == pytest.approx(expected[0], abs=1e-4)
    with pytest.raises(ValueError, match=r"\(16, 24, 3\) or \(3, 16, 24\), got \(24, 16, 3\)"):
        learning.ChunkPlayer(model)(IMAGES.transpose(0, 2, 1, 3))


def test_mismatched_pixel_scales_raise(tmp_path):
    for name, trained, played in (("a", IMAGES, IMAGES / 255), ("b", IMAGES / 255, IMAGES)):
        policy = learning.ChunkPlayer(train_model(trained, tmp_path / name))
        with pytest.raises(ValueError, match="scale the images as in training"):
            policy(played)
        assert policy(np.zeros_like(played)).shape == (4, 2)
    with pytest.raises(ValueError, match="demonstration 1 has pixels up to 1"):
        learning.Demonstrations([(IMAGES, ACTIONS), (IMAGES / 255, ACTIONS)])


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (0, 5), (0, 65535)])
def test_encoder_output_does_not_depend_on_the_pixel_range(low, high):
    encoder, images = ImageEncoder(16, 24, 3), torch.tensor(IMAGES).flatten(1)
    encoder.fit(images)
    expected = encoder(images)
    encoder.fit(scaled := low + images / 255 * (high - low))
    torch.testing.assert_close(encoder(scaled), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("center", "noise", "drift"),
    [(0.3, 1e-5, 1e-3), (0, 1e-3, 0.05), (300, 1e-2, 1), (300, 0, 1), (0, 1e-9, 1e-3)],
)
def test_drift_of_nearly_constant_column_is_not_amplified(center, noise, drift):
    rows = np.random.default_rng(0).normal([0, center], [1, noise], (1000, 2))
    assert fit_normalizer(rows)(torch.tensor([0, center + drift]))[1].abs() < 0.06


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(("center", "amplitude"), [(0, 1e-2), (0, 1e-7), (0.3, 1e-4)])
@pytest.mark.parametrize("action", [lambda x, y: x, lambda x, y: x * x, lambda x, y: x * y])
def test_signal_in_small_units_is_standardized_linearly(repeats, center, amplitude, action):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 300)).repeat(repeats, axis=1)
    normalizer = fit_normalizer(np.c_[center + amplitude * x, 1e-2 * y], action(x, y)[:, None])
    inputs = np.array([-70, -7, -1, 1, 7, 70])
    outputs = normalizer(torch.tensor(np.c_[center + amplitude * inputs, 0 * inputs]))[:, 0]
    assert outputs.tolist() == pytest.approx((inputs - x.mean()) / x.std(), rel=1e-2)


def test_slow_noise_is_damped():
    rows = np.random.default_rng(0).normal([0, 0.3], [1, 1e-5], (200, 2)).repeat(20, axis=0)
    assert fit_normalizer(rows)(torch.tensor([0, 0.301]))[1].abs() < 0.01


def test_fine_tuning_refits_only_damped_columns(tmp_path):
    rows = np.random.default_rng(0).normal([0, 0.3], [1, 1e-5], (500, 2))
    start = learning.train_diffusion([(rows, rows[:, :1])], tmp_path / "a", **TINY).model
    rows = np.random.default_rng(1).normal([5, 0.3], [2, 0.02], (500, 2))
    learning.train_diffusion([(rows, rows[:, 1:])], tmp_path / "b", start=start, **TINY)
    inputs = torch.tensor(rows, dtype=torch.float32)
    outputs = learning.DiffusionModel.load(tmp_path / "b").observations(inputs)
    torch.testing.assert_close(outputs[:, 0], start.observations(inputs)[:, 0])
    expected = (rows[:, 1] - rows[:, 1].mean()) / rows[:, 1].std()
    assert outputs[:, 1].tolist() == pytest.approx(expected, abs=1e-3)
    assert start.observations(inputs)[:, 1].std() < 0.1


def test_depth_images_may_have_any_range(tmp_path):
    far, near = (0.3 + IMAGES / 255 * extent for extent in (19.7, 0.6))
    learning.Demonstrations([(far, ACTIONS), (near, ACTIONS)])
    for name, trained, played in (("a", far, near), ("b", near, far)):
        assert learning.ChunkPlayer(train_model(trained, tmp_path / name))(played).shape == (4, 2)


def test_checkpoint_without_pixel_type_accepts_any_range():
    encoder = ImageEncoder(16, 24, 3)
    encoder.fit(torch.tensor(IMAGES))
    encoder.load_state_dict({k: v for k, v in encoder.state_dict().items() if k != "pixel_type"})
    encoder.check_pixel_range(IMAGES / 255)


def test_ordinary_columns_are_standardized_linearly():
    rows = np.random.default_rng(0).normal([0, 250], [0.5, 100], (1000, 2))
    outliers = torch.tensor(rows.mean(0) + 50 * rows.std(0), dtype=torch.float32)
    assert fit_normalizer(rows)(outliers).tolist() == pytest.approx([50, 50], rel=1e-4)


def test_policy_uses_a_signal_in_small_units_and_ignores_locked_joints(tmp_path):
    rng = np.random.default_rng(0)
    episodes = [
        (np.c_[np.full(20, 1e-4 * x), rng.normal(0.3, 1e-5, (20, 6))], np.full((20, 1), x))
        for x in rng.uniform(-1, 1, 200)
    ]
    learning.train_diffusion(episodes, tmp_path, steps=500)
    policy = learning.ChunkPlayer(learning.DiffusionModel.load(tmp_path))
    actions = policy(np.c_[[0.5e-4, -0.5e-4], np.full((2, 6), 0.301)])
    assert actions.ravel() == pytest.approx([0.5, -0.5], abs=0.1)


@pytest.mark.parametrize(
    ("shape", "scale", "cause"), [((16, 64, 3), 255, "image_shape is"), ((32, 32, 3), 1, "pixel")]
)
def test_fine_tuning_rejects_other_images(tmp_path, shape, scale, cause):
    def make_episodes(shape, scale):
        rng = np.random.default_rng(0)
        return [(rng.integers(256, size=(4, *shape)) / (255 / scale), rng.normal(size=(4, 2)))] * 3

    options = {"steps": 1, "batch_size": 2}
    run = learning.train_diffusion(make_episodes((32, 32, 3), 255), tmp_path / "a", **options)
    with pytest.raises(ValueError, match=cause):
        learning.train_diffusion(
            make_episodes(shape, scale), tmp_path / "b", start=run.model, **options
        )
