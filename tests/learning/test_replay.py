"""Replay buffers from other writers: absent chunks, unknown codecs and image layouts."""

import json
import shutil

import numpy as np
import pytest
import zarr

from heeler import herding, learning

ROWS, CHUNK_ROWS = 400, 100
TIME = np.arange(ROWS)[:, None]
POSITIONS = 250 + 100 * np.sin(TIME / [13, 17])
VELOCITIES = np.sin(TIME / [13, 17] + 1)
IMAGES = np.random.default_rng(0).integers(256, size=(ROWS, 6, 8, 3), dtype=np.uint8)


def write_buffer(path, arrays, zarr_format=2, **array_options):
    group = zarr.open_group(path, mode="w", zarr_format=zarr_format)
    for name, values in ({"state": POSITIONS, "action": POSITIONS} | arrays).items():
        options = {"chunks": (CHUNK_ROWS, *values.shape[1:])} | array_options
        options["chunks"] = options["chunks"][: values.ndim]
        group.create_array(f"data/{name}", data=values, **options)
    group.create_array("meta/episode_ends", data=np.array([150, ROWS]))
    return path


def load_observations(path, observations=None):
    return np.concatenate([episode[0] for episode in learning.load_replay(path, observations)])


def zero_rows(values, start, end):
    values = values.copy()
    values[start:end] = 0
    return values


def set_unknown_codec(array_directory):
    if (file := array_directory / ".zarray").exists():
        change = {"compressor": {"id": "vendor_codec"}}
    else:
        file, change = array_directory / "zarr.json", {"codecs": [{"name": "vendor_codec"}]}
    file.write_text(json.dumps(json.loads(file.read_text()) | change))


@pytest.mark.parametrize(
    ("values", "chunk_key", "options"),
    [
        (POSITIONS, "1.0", {}),
        (POSITIONS, "0.0", {}),
        (VELOCITIES, "3.0", {}),
        (zero_rows(VELOCITIES, 99, 100), "1.0", {}),
        (POSITIONS[:, 0], "2", {}),
        (POSITIONS, "1.1", {"chunks": (CHUNK_ROWS, 1)}),
        (POSITIONS, "1.0", {"fill_value": np.nan}),
        (POSITIONS, "1.0", {"fill_value": None}),
        (POSITIONS, "c/1/0", {"zarr_format": 3}),
        (POSITIONS, "c/1/0", {"zarr_format": 3, "shards": (2 * CHUNK_ROWS, 2)}),
        (IMAGES, "1.0.0.0", {}),
        (IMAGES, "0.0.0.1", {"chunks": (ROWS, 6, 8, 1)}),
        (POSITIONS, "0.1", {"chunks": (ROWS, 1)}),
        (POSITIONS, "0.0", {"chunks": (ROWS, 2)}),
        (np.random.default_rng(0).normal(size=(ROWS, 2)), "1.0", {}),
        (np.random.default_rng(0).integers(3, size=(ROWS, 1)), "1.0", {}),
        (np.sign(VELOCITIES), "1.0", {}),
    ],
)
def test_lost_chunk_raises_in_directory_and_zip(tmp_path, values, chunk_key, options):
    path = write_buffer(tmp_path / "a.zarr", {"sensor": values}, **options)
    np.testing.assert_array_equal(load_observations(path, "sensor").ravel(), values.ravel())
    (path / "data/sensor" / chunk_key).unlink()
    for source in (path, shutil.make_archive(tmp_path / "a", "zip", path)):
        with pytest.raises(ValueError, match=f"is missing: data/sensor/{chunk_key}"):
            learning.load_replay(source, "sensor")
    assert len(learning.load_replay(path, "state")) == 2


@pytest.mark.parametrize(
    "values",
    [
        zero_rows(VELOCITIES, 90, 200),
        zero_rows(POSITIONS, 300 - 2, ROWS),
        (TIME >= 200) * 1.0,
        (TIME == 149) * 7.5,
        zero_rows(zero_rows(VELOCITIES, 100, 200), 320, 360),
    ],
    ids=["idle", "padding", "flag", "sparse", "runs"],
)
def test_omitted_chunk_of_plausible_zeros_loads(tmp_path, values):
    write_buffer(tmp_path, {"sensor": values})
    assert zarr.open_array(tmp_path / "data/sensor").nchunks_initialized < ROWS // CHUNK_ROWS
    np.testing.assert_array_equal(load_observations(tmp_path), np.c_[values, POSITIONS])


def test_omitted_column_of_sparse_array_loads(tmp_path):
    values = np.c_[(TIME % 9 == 0) * 7.5, np.zeros(ROWS)]
    write_buffer(tmp_path, {"state": values}, chunks=(CHUNK_ROWS, 1))
    np.testing.assert_array_equal(load_observations(tmp_path), values)


def test_attribute_declares_that_chunks_of_zeros_are_omitted(tmp_path):
    write_buffer(tmp_path, {"state": (state := zero_rows(POSITIONS, 100, 200))})
    with pytest.raises(ValueError, match="has_every_chunk to false"):
        learning.load_replay(tmp_path)
    zarr.open_array(tmp_path / "data/state").attrs["has_every_chunk"] = False
    np.testing.assert_array_equal(load_observations(tmp_path), state)


@pytest.mark.parametrize("name", ["state", "action"])
def test_lost_only_chunk_raises(tmp_path, name):
    write_buffer(tmp_path, {}, chunks=(ROWS, 2))
    (tmp_path / "data" / name / "0.0").unlink()
    with pytest.raises(ValueError, match=f"a chunk of data/{name} is missing"):
        learning.load_replay(tmp_path)


def test_array_without_metadata_is_not_dropped_from_the_observations(tmp_path):
    write_buffer(tmp_path, {"sensor": VELOCITIES})
    (tmp_path / "data/sensor/.zarray").unlink()
    with pytest.raises(ValueError, match=r"data/sensor .*\.zarray"):
        learning.load_replay(tmp_path)


def test_default_observations_include_subgroups(tmp_path):
    write_buffer(tmp_path, {"arm/velocity": VELOCITIES})
    np.testing.assert_array_equal(load_observations(tmp_path), np.c_[VELOCITIES, POSITIONS])


def test_several_cameras_need_a_selection(tmp_path):
    write_buffer(tmp_path, {"state": IMAGES, "wrist": IMAGES})
    with pytest.raises(ValueError, match="several arrays of images"):
        learning.load_replay(tmp_path)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_unknown_codec_raises_only_for_an_array_in_use(tmp_path, zarr_format):
    arrays = {"img": IMAGES, "pos": POSITIONS, "sheep_pos": POSITIONS}
    path = write_buffer(tmp_path / "a.zarr", arrays, zarr_format)
    set_unknown_codec(path / "data/img")
    for source in (path, shutil.make_archive(tmp_path / "a", "zip", path)):
        assert load_observations(source).shape == (ROWS, 6)
        assert len(herding.load_demos(source, goal=(0, 0))) == 2
        with pytest.raises(ValueError, match=r"data/img.*vendor_codec"):
            learning.load_replay(source, "img")
    set_unknown_codec(path / "data/pos")
    assert load_observations(path, "state").shape == (ROWS, 2)
    with pytest.raises(ValueError, match=r"data/pos.*vendor_codec"):
        learning.load_replay(path)


def test_herding_frames_are_read_channels_first_and_checked_for_lost_chunks(tmp_path):
    arrays = {"img": IMAGES.transpose(0, 3, 1, 2), "pos": POSITIONS, "sheep_pos": POSITIONS}
    first, second = herding.load_demos(write_buffer(tmp_path, arrays), goal=(0, 0))
    (tmp_path / "data/img/2.0.0.0").unlink()
    np.testing.assert_array_equal(first.frames, IMAGES[:150])
    with pytest.raises(ValueError, match=r"data/img/2\.0\.0\.0"):
        _ = second.frames
