import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from heeler import herding
from heeler.herding.features import features_for
from heeler.herding.inputs import Sight
from heeler.herding.observations import as_complex, as_pairs, split
from tests.reference import senses


def scenes(worlds, dogs, sheep, seed=0):
    points = np.random.default_rng(seed).uniform(0, 150, (worlds, 2 * (dogs + sheep + 1)))
    return points.astype(np.float32)


@pytest.mark.parametrize(
    ("worlds", "dogs", "sheep", "mates"),
    [
        (1, 1, 1, 3),
        (3, 2, 7, 0),
        (5, 2, 2, 3),
        (7, 6, 30, 3),
        (9, 3, 4, 1),
        (15, 1, 5, 0),
        (17, 4, 9, 2),
    ],
)
@pytest.mark.usefixtures("isa")
def test_the_survey_equals_its_reference(worlds, dogs, sheep, mates):
    rows = scenes(worlds, dogs, sheep)
    for row, features in zip(
        rows, features_for(Sight(mates=mates)).encode(rows, dogs), strict=True
    ):
        expected = [senses.survey(*split(row.astype(float), dogs), d, mates) for d in range(dogs)]
        np.testing.assert_allclose(features, expected, atol=2e-3)


@pytest.mark.parametrize("inputs", ["flock", "furthest"])
def test_a_turned_moved_and_shuffled_game_looks_the_same(inputs):
    rows, features = scenes(4, 2, 7), features_for(Sight(inputs=inputs, mates=1))
    turn = np.exp(0.7j)
    turned = as_pairs(as_complex(rows)[:, [0, 1, 5, 3, 2, 8, 7, 4, 6, 9]] * turn + 30 - 9j)
    np.testing.assert_allclose(features.encode(rows, 2), features.encode(turned, 2), atol=2e-3)
    np.testing.assert_allclose(
        features.frames(rows, 2) * turn, features.frames(turned, 2), atol=1e-5
    )


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": "flock", "mates": 1},
        {"inputs": "furthest"},
        {"inputs": "positions", "derived": True},
    ],
)
def test_augmenting_the_inputs_is_augmenting_the_game(options):
    features, rows = features_for(Sight(**options)), scenes(4, 2, 9)
    moves = scenes(4, 1, 0)[:, : 2 if features.per_dog else 4] / 150
    mirrored, turns = np.array([0, 1, 0, 1], bool), np.array([1, 1, 1j, -1j], np.complex64)

    def changed(xy, middle):
        points = as_complex(xy) - middle
        points = np.where(mirrored[:, None], -points.imag - 1j * points.real, points)
        return as_pairs(points * turns[:, None] + middle)

    def lesson(rows, moves):
        in_frame = as_pairs(as_complex(moves) / features.frames(rows, 2))
        return features.encode(rows, 2)[:, :1], in_frame[:, None]

    expected = lesson(changed(rows, 75 + 75j), changed(moves, 0))
    for got, wanted in zip(
        features.vary(*lesson(rows, moves), mirrored, turns), expected, strict=True
    ):
        np.testing.assert_allclose(got, wanted, atol=2e-3)


def test_bare_positions_are_padded_or_cut_to_the_five_furthest():
    encode = features_for(Sight(inputs="positions")).encode
    for flock, seen in [([3, 8], [8, 8, 8, 3, 3]), ([1, 7, 2, 6, 3, 5, 4], [7, 6, 5, 4, 3])]:
        row = as_pairs(np.array([[50, *flock, 0]]))
        assert as_complex(encode(row, 1)).ravel().tolist() == [50, *seen, 0]


@given(st.integers(0, 999), st.sampled_from([32, 64, 180]))
def test_an_image_places_each_animal_to_a_tenth_of_a_pixel(seed, pixels):
    row = scenes(1, 1, 1, seed)[0]
    image = herding.Camera(pixels=pixels)(row).astype(float)
    centres = (np.arange(pixels) + 0.5) * 210 / pixels - 30
    for plane, place in zip(image.transpose(2, 0, 1), row.reshape(3, 2), strict=True):
        found = np.array([plane.sum(0) @ centres, plane.sum(1) @ centres]) / plane.sum()
        np.testing.assert_allclose(found, place, atol=21 / pixels)
        assert (plane > 0).sum() >= 4


def test_an_image_shows_obstacles_and_those_out_of_view():
    game = herding.HerdingConfig(discs=[(75, 75, 10)], walls=[(0, 20, 150, 20)])
    image = herding.Camera()([1e6, -1e6, np.inf, 75, np.nan, 0, 0, 149], game)
    assert image[0, -1, 0] == image[32, 32, 2] == 255
    assert image[:, -1, 1].max() > 100
    assert image[14:17, 32, 2].sum() > 200


@given(
    st.integers(1, 5), st.integers(1, 30), st.integers(0, 9), st.integers(0, 4), st.floats(0, 200)
)
def test_a_dogs_view_equals_its_reference(dogs, sheep, most_sheep, most_dogs, radius):
    view, game = (
        herding.DogView(radius=radius, sheep=most_sheep, dogs=most_dogs),
        {"num_dogs": dogs},
    )
    rows, game = scenes(3, dogs, sheep), herding.HerdingConfig(**game)
    for row, seen in zip(rows, view(rows, game), strict=True):
        expected = [senses.dog_view(*split(row, dogs), d, view) for d in range(dogs)]
        np.testing.assert_allclose(seen, expected, atol=1e-4)
        assert seen in view.space(game)


@pytest.mark.parametrize(
    ("name", "view"), [("image", herding.Camera()), ("per_dog", herding.DogView())]
)
def test_an_environment_gives_the_view_of_its_positions(make_vec, name, view):
    options = {"num_dogs": 2, "step_limit": 2, "autoreset_mode": "same_step"}
    plain, viewed = make_vec(3, **options), make_vec(3, observation=name, **options)
    np.testing.assert_array_equal(
        viewed.reset(seed=0)[0], view(plain.reset(seed=0)[0], plain.config)
    )
    for _ in range(2):
        (places, *_, info), (seen, *_, told) = (
            each.step(np.ones((3, 4))) for each in (plain, viewed)
        )
        np.testing.assert_array_equal(seen, view(places, plain.config))
    np.testing.assert_array_equal(told["final_obs"], view(info["final_obs"], plain.config))
    assert viewed.set_state(plain.get_state()) in viewed.observation_space
    check_env(gym.make("heeler/Herding-v0", observation=view, num_dogs=2).unwrapped)
    with pytest.raises(ValueError, match="did you mean"):
        make_vec(1, observation=name + "s")


def test_pettingzoo_accepts_the_dogs():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the games that it imports
        from pettingzoo.test import parallel_api_test, parallel_seed_test

    parallel_api_test(herding.parallel_env(num_dogs=3, step_limit=30), num_cycles=100)
    parallel_seed_test(lambda: herding.parallel_env(step_limit=30))


def test_each_agent_moves_its_own_dog():
    env = herding.parallel_env()
    before, _ = env.reset(seed=0)
    after, rewards, *_ = env.step({"dog_1": (0, 1), "dog_0": (-1, 0)})
    moves = [before[dog][0, :2] - after[dog][0, :2] for dog in env.agents]
    np.testing.assert_allclose(moves, [(-2, 0), (0, 2)], atol=1e-4)
    assert rewards["dog_0"] == rewards["dog_1"]
    with pytest.raises(ValueError, match="needs an action"):
        env.step({"dog_0": (0, 0)})
