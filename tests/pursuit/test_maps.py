import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heeler import pursuit
from heeler.pursuit.starts import crossings, posts
from tests.reference import pursuit as reference

ROWS = ["......", ".#cur.", "..##..", "......", "r....c"]
CLEAN = "\n".join(ROWS)


def load(tmp_path, text):
    (tmp_path / "map.txt").write_bytes(text.encode())
    return pursuit.load_map(tmp_path / "map.txt")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.upper(),
        "\ufeff" + "\r\n".join(ROWS) + "\r\n\r\n",
        "\n\n".join(f"  {row} " for row in ROWS),
        "# Old town\n# as it was built\n" + CLEAN,
        "\n".join(",".join(str(".#cur".index(cell)) for cell in row) for row in ROWS),
        "My own town\n" + CLEAN,
        "# Old town, 5 by 6\n" + CLEAN,
        "type octile\nheight 5\nwidth 6\nmap\n" + CLEAN.replace("#", "@", 1).replace("#", "T"),
        *(
            "\n".join(mark.join(row) for row in ROWS) + "\n,,,,,"
            for mark in (",", ";", "\t", " ", ", ")
        ),
        "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS),
    ],
)
def test_a_map_as_people_save_it_is_the_clean_map(tmp_path, text):
    assert load(tmp_path, text).text == CLEAN + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("u", "x"), r"map.txt, line 2, column 4: 'x' is not a cell"),
        ("..x....\n" + CLEAN, "line 1, column 3: 'x'"),
        ("xxx....\n" + CLEAN, "line 1, column 1: 'x'"),
        (CLEAN.replace("..##..", ",,,,,,"), "line 3, column 1: ','"),
        (CLEAN.replace("u", "t"), "line 2, column 4: 't'"),
        ("\u2026\u2026\n" + CLEAN, "line 1, column 1"),
        (".,,#\n.,.,.", "Is a cell empty"),
        ("XXXXXX\n" + CLEAN, "line 1, column 1: 'X'"),
        (CLEAN.replace("..##..", ".. #.."), "line 3, column 3: ' '"),
        (CLEAN.replace("..##..", "..##."), "line 3: the row has 5 cells, not 6 like line 1"),
        ("\n \n", "no rows"),
        ("." * 1025, "1,024 a side"),
    ],
)
def test_a_bad_file_says_what_is_wrong_and_where(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text)


def test_arrays_files_and_pickles_give_the_same_city(tmp_path):
    city = pursuit.City.from_text(CLEAN)
    city.save(tmp_path / "saved.txt")
    forms = city.terrain, city.terrain.tolist(), city.terrain * 1.0, [list(row) for row in ROWS]
    assert all(
        pursuit.load_map(form) == city for form in (*forms, CLEAN, ROWS, tmp_path / "saved.txt")
    )
    assert pickle.loads(pickle.dumps(city)) == city
    assert pursuit.load_map(np.eye(2, dtype=bool)).text == "#.\n.#\n"
    with pytest.raises(ValueError, match="row 1, column 0: 7 is not a cell"):
        pursuit.load_map([[0, 0], [7, 0]])
    with pytest.raises(ValueError, match="no map file at town"):
        pursuit.load_map("town")


@pytest.mark.parametrize("starts", ["random", "fixed"])
def test_a_map_that_cannot_be_played_says_why(starts):
    quartered = np.zeros((11, 11), bool)
    quartered[[3, 7]] = quartered[:, [3, 7]] = True
    with pytest.raises(ValueError, match=r"no route between any two .* such as row 0, column 0"):
        pursuit.Games(map=quartered, starts=starts)
    with pytest.raises(ValueError, match="no room to start"):
        pursuit.Games(map=np.full((9, 9), 2), starts=starts)
    with pytest.raises(ValueError, match="pursuers need 16 open cells, and it has 9"):
        pursuit.Games(map=np.zeros((3, 3), int), starts=starts)


def test_the_starts_are_those_of_the_rules(noisy_city):
    config = pursuit.PursuitConfig()
    fixed = crossings(config.cities[0], config.replace(starts="fixed"))
    assert len(fixed) == 40
    assert set(fixed.ravel()) == {0, 12, 24}

    city = noisy_city((9, 12), 5)
    exact = reference.Map(city.text)
    open_cells = [cell for cell in np.ndindex(city.shape) if exact.cells[cell] == "."]
    border = [(r, c) for r, c in open_cells if r in (0, 8) or c in (0, 11)]
    expected = {
        (a, b)
        for a in border
        for b in exact.distances("evader", a)
        if b in border and abs(a[0] - b[0]) + abs(a[1] - b[1]) >= 8
    }
    assert {tuple(map(tuple, pair)) for pair in crossings(city, config).tolist()} == expected
    nearest = sorted(open_cells, key=lambda cell: (cell[0] - 4) ** 2 + (cell[1] - 5.5) ** 2)[:16]
    assert list(map(tuple, posts(city, config).tolist())) == nearest

    games = pursuit.Games(20 * len(expected), map=city)
    games.reset(seed=0)
    state = games.get_state()
    assert {(tuple(s["evader"]), tuple(s["goal"])) for s in state} == expected
    assert set(map(tuple, state["scout"])) == set(map(tuple, state["interceptor"])) == set(nearest)
    assert set(state["evader_facing"]) == set(state["interceptor_facing"]) == {1, 2, 3, 4}


def test_a_blocked_site_moves_to_the_nearest_open_cell():
    terrain = np.zeros((25, 25), int)
    terrain[0, :2] = 1
    pairs = crossings(pursuit.City(terrain), pursuit.PursuitConfig(starts="fixed"))
    assert len(pairs) == 40
    assert [1, 0] in pairs[:, 0].tolist()


def test_starts_of_ones_own_are_used_and_checked():
    games = pursuit.Games(4, starts=[[(0, 0), (24, 3)]], pursuer_starts=[(5, 0)])
    games.reset(seed=0)
    assert [games.get_state()[3][name].tolist() for name in ("evader", "goal", "scout")] == [
        [0, 0],
        [24, 3],
        [5, 0],
    ]
    with pytest.raises(
        ValueError, match=r"the goal .* row 1, column 1, which the evader cannot enter"
    ):
        pursuit.Games(starts=[[(0, 0), (1, 1)]])
    with pytest.raises(
        ValueError, match=r"pursuer_starts is at row 30, column 0, which is off the map"
    ):
        pursuit.Games(pursuer_starts=[(30, 0)])


def test_the_shipped_city_has_its_shares_of_terrain():
    city = pursuit.load_map("city")
    shares = np.bincount(city.terrain.ravel()) / 625
    assert city.shape == (25, 25)
    assert shares[1] == pytest.approx(0.17, abs=0.01)
    assert all(0.04 <= share <= 0.05 for share in shares[2:])


@given(st.integers(8, 60), st.integers(8, 60), st.integers(0, 2**64 - 1))
def test_every_generated_city_can_be_crossed(rows, columns, seed):
    city = pursuit.generate_city((rows, columns), seed)
    assert city.shape == (rows, columns)
    assert len(np.unique(city.core.regions()[city.terrain != 1])) == 1
    assert pursuit.evaluate("random", episodes=4, map=city).draw_rate == 0
    if min(rows, columns) > 24:
        assert np.bincount(city.terrain.ravel())[1:] / city.terrain.size == pytest.approx(
            [0.17, 0.045, 0.045, 0.045], abs=0.012
        )


def test_the_generator_follows_its_seed():
    assert (
        pursuit.generate_city(30, 1) == pursuit.generate_city(30, 1) != pursuit.generate_city(30, 2)
    )
