import numpy as np
import pytest
from PIL import Image

from heeler import planning

MAP = "type octile\nheight 3\nwidth 5\nmap\n.G@S.\n.TW..\n...O.\n"
CELLS = np.array([[0, 0, 1, 0, 0], [0, 1, 1, 0, 0], [0, 0, 0, 1, 0]], bool)
ROWS = [
    ["0", "old/place/a.map", 5, 3, 0, 0, 2, 2, "4.0"],
    ["1", "old/place/a.map", 5, 3, 3, 0, 4, 2, "2.41"],
]
ROS = "image: m.pgm\nresolution: 0.5\norigin: [10, -4, 0]\nnegate: 0\n"
ROS += "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
SHADES = np.where(CELLS, [[0], [205], [100]], 254).astype(np.uint8)


def scenarios(separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in ROWS)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    write("a.map", MAP)
    Image.fromarray(SHADES).save(tmp_path / "m.pgm")
    return write


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        MAP.replace("\n", "\r\n").rstrip(),
        MAP.replace("\n", " \n\n"),
        "\ufeffMy town\n" + MAP.upper(),
        MAP.lower(),
        MAP.replace("height 3\nwidth 5", "width\t5\nheight: 3"),
        MAP.partition("map\n")[2].replace("@", "#"),
    ],
)
def test_a_movingai_map_as_people_save_it(write, text):
    np.testing.assert_array_equal(planning.load_map(write("b.MAP", text)).blocked, CELLS)


@pytest.mark.parametrize(
    "text",
    [
        "version 1\n" + scenarios(),
        scenarios(" ").replace("\n", "\r\n").rstrip(),
        scenarios().replace("old/place/", "C:\\my maps\\"),
        "Run of 2 May\nbucket,map,w,h,sx,sy,gx,gy,best\n,,,,,,,,\n" + scenarios(","),
        "version 1;;;;;;;;\n" + scenarios(";").replace("4.0", "4,0").replace("2.41", "2,41"),
        scenarios(",").replace("4.0", '"4,0"').replace("2.41", '"2,41"'),
    ],
)
def test_scenarios_as_people_save_them(write, text):
    first, second = planning.load_scenarios(write("a.scen", text))
    assert first.world is second.world
    assert (first.optimum, *second.start, *second.goal, second.optimum) == (
        4,
        3.5,
        0.5,
        4.5,
        2.5,
        2.41,
    )


def test_a_ros_map_is_in_metres_from_its_bottom_left_pixel(write):
    world = planning.load_map(write("m.yaml", ROS), radius=0.1)
    np.testing.assert_array_equal(world.blocked, CELLS[::-1])
    np.testing.assert_allclose(world.clearance([(10.25, -3.75), (11.75, -3.75)]), [0.15, -0.1])
    assert planning.plan(world, (10.75, -2.75), (11.25, -3.75)).solved

    turned = planning.load_map(write("t.yml", ROS.replace("-4, 0", f"-4, {np.pi / 2}")))
    np.testing.assert_allclose(turned.clearance([(9.75, -3.75), (9.75, -2.25)]), [0.25, 0])


@pytest.mark.parametrize(
    ("pixels", "change"),
    [
        (255 - SHADES, ("negate: 0", "negate: 1")),
        (255 - SHADES, ("negate: 0", "Negate: true\nmode: Scale")),
        (np.where(CELLS, [[100], [255], [50]], 10).astype(np.uint8), ("negate: 0", "mode: raw")),
        (SHADES.astype(np.uint16) * 257, ("0.5", "5e-1")),
        (np.stack([SHADES] * 3, axis=2), ("negate: 0\n", "")),
        (np.stack([np.full_like(SHADES, 255), np.uint8(255) * ~CELLS], axis=2), ("", "")),
        (~CELLS, ("", "")),
    ],
)
def test_each_kind_of_ros_image(write, tmp_path, pixels, change):
    Image.fromarray(pixels).save(tmp_path / "m.png")
    world = planning.load_map(write("m.yaml", ROS.replace("pgm", "png").replace(*change)))
    np.testing.assert_array_equal(world.blocked, CELLS[::-1])


@pytest.mark.parametrize(
    ("name", "mode"), [("i.png", "P"), ("i.PNG", "RGBA"), ("i.bmp", "L"), ("i.tif", "L")]
)
def test_a_plain_image_is_in_pixels_from_its_top(tmp_path, name, mode):
    Image.fromarray(SHADES).convert(mode).save(tmp_path / name)
    np.testing.assert_array_equal(planning.load_map(tmp_path / name).blocked, CELLS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.map", MAP.replace(".TW..", ".TW."), "line 6: the row has 4 cells, not 5"),
        ("b.map", MAP.replace("W", "?"), r"line 6, column 3: '\?'"),
        ("b.map", MAP.replace("height 3", "height 4"), "has 3 rows, and its header says 4"),
        ("b.map", MAP.replace("height 3", "height x"), "line 2: 'x' is not a height"),
        ("b.map", MAP.replace("height 3", "height 99999999"), "over the limit"),
        ("b.map", "", "no rows"),
        ("b.map", b"\xff\xfe\x00", "not UTF-8"),
        ("b.yaml", ROS.replace("m.pgm", "gone.pgm"), r"b\.yaml: its image .*gone\.pgm does not"),
        ("b.yaml", ROS.replace("0.5", ".nan"), "resolution"),
        ("b.yaml", ROS.replace("resolution: 0.5", ""), "resolution: a value is required"),
        ("b.yaml", ROS.replace("negate", "negated"), "key 'negated': did you mean 'negate'"),
        ("b.yaml", ROS.replace("free_thresh", "free-thresh"), "key 'free-thresh'"),
        ("b.yaml", ROS + "yaw: 1.57", "key 'yaw'"),
        ("b.yaml", ROS + "mode: binary", "mode: .*'binary'"),
        ("b.yaml", ROS.replace("negate: 0", "negate: 1\nmode: raw"), "negate with mode: raw"),
        ("b.yaml", ROS.replace("0.65", "65"), "occupied_thresh"),
        ("b.yaml", ROS.replace("-4, 0", "-4, .inf"), r"origin\[2\]"),
        ("b.yaml", "- a", "not a ROS map"),
        ("b.png", "words", "not an image"),
        ("b.pgm", b"P5 9 9 255 ab", "cannot read"),
        ("b.pgm", b"P5 12000 12000 255 ab", "over the limit"),
        ("b.pgm", b"P5 90000 90000 255 ab", "limit"),
        ("b.scen", scenarios().replace("2.41", "nan"), "line 2: 'nan'"),
        ("b.scen", scenarios().replace("\t4\t", "\t4.5\t"), "line 2: '4.5'"),
        ("b.scen", scenarios().replace("\t4.0", ""), "line 1: there are 8 columns"),
        ("b.scen", scenarios().replace("5\t3", "3\t5"), "line 1: it is for a map 3 wide"),
        ("b.scen", scenarios().replace("a.map", "z.map"), "its map 'z.map' is not in"),
        ("b.scen", "version 1\n", "no rows of scenarios"),
        ("b.pgm", b"P5 2 1 255 ab", "no free cell"),
    ],
)
def test_a_bad_file_gets_an_error_that_says_where(write, name, content, message):
    load = planning.load_scenarios if name.endswith("scen") else planning.load_map
    with pytest.raises(ValueError, match=message):
        load(write(name, content))


def classify_pixels(path):
    """Returns a character for each pixel of the top row after the first: free, unknown or not."""
    strict, lenient = (planning.load_map(path, allow_unknown=flag) for flag in (False, True))
    row = -1 if strict.y_up else 0
    return "".join(".?#"[n] for n in strict.blocked[row, 1:] * 1 + lenient.blocked[row, 1:])


NAV2 = "free_thresh: 0.25\n"
WHITE = (255, 255, 255, 255)
TRANSPARENT_PIXELS = np.uint8([WHITE, (255, 255, 255, 254), (128, 128, 128, 0), (0, 0, 0, 200)])


@pytest.mark.parametrize(
    ("fields", "pixels", "expected"),
    [
        ("", np.uint8([254, 206, 205, 90, 89, 0]), ".??##"),
        (NAV2, np.uint8([254, 206, 205, 204, 150, 0]), ".?.?#"),
        (NAV2 + "negate: 1", np.uint8([1, 50, 49, 205]), "?.#"),
        (NAV2, np.uint16([65535, 205 * 257, 205 * 256, 210 * 257, 255]), "??.#"),
        (NAV2, np.uint8([WHITE, (205, 205, 205, 255)]), "?"),
        # ROS versions disagree about a level that equals a threshold.
        ("free_thresh: 0.2\noccupied_thresh: 0.6", np.uint8([254, 204, 103, 102]), "??#"),
        # They also disagree between the mean of the channels and the luma.
        ("", np.uint8([WHITE, (255, 150, 255, 255), (255, 255, 0, 255), (90, 0, 255, 255)]), "??#"),
        ("", TRANSPARENT_PIXELS, "??#"),
        ("mode: scale", TRANSPARENT_PIXELS, "???"),
        (NAV2 + "mode: scale", np.uint8([255, 230, 205, 150, 0]), ".?##"),
        (NAV2 + "mode: raw", np.uint8([0, 24, 25, 50, 100, 101, 255]), ".###??"),
    ],
)
def test_ros_map_separates_free_unknown_and_occupied_pixels(write, fields, pixels, expected):
    path = write("m.yaml", "image: m.png\nresolution: 1\norigin: [0, 0, 0]\n" + fields)
    Image.fromarray(pixels[None]).save(path.with_suffix(".png"))
    assert classify_pixels(path) == expected


def test_unknown_space_stays_blocked_after_jpeg_compression(write):
    path = write("m.yaml", ROS.replace("pgm", "jpg").replace("0.196", "0.25"))
    pixels = np.uint8([254, 205]).repeat(13)[None].repeat(16, axis=0)
    Image.fromarray(pixels).save(path.with_suffix(".jpg"), quality=60)
    assert classify_pixels(path) == "." * 12 + "?" * 13


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_plain_image_honors_transparent_color_and_allow_unknown(tmp_path, dtype):
    pixels = np.array([[255, 250, 205, 0]], dtype) * (np.iinfo(dtype).max // 255)
    Image.fromarray(pixels).save(tmp_path / "i.png", transparency=int(pixels[0, 1]))
    assert classify_pixels(tmp_path / "i.png") == "??#"


@pytest.mark.parametrize("name", ["i.png", "i.tif"])
def test_plain_image_honors_exif_orientation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 3  # rotated by 180 degrees
    Image.fromarray(SHADES[::-1, ::-1]).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(planning.load_map(tmp_path / name).blocked, CELLS)


def test_load_map_rejects_32_bit_pixels_and_non_boolean_flag(tmp_path):
    Image.fromarray(np.int32([[2**20, -1]])).save(tmp_path / "i.tif")
    with pytest.raises(ValueError, match=r"i\.tif: its integer pixels must be in \[0, 65535\]"):
        planning.load_map(tmp_path / "i.tif")
    with pytest.raises(ValueError, match="allow_unknown must be True or False"):
        planning.load_map(tmp_path / "i.tif", allow_unknown="false")


def test_scenario_rows_count_from_the_top_of_a_ros_map(write):
    world = planning.load_map(write("m.yaml", ROS))
    first, _ = planning.load_scenarios(write("a.scen", scenarios()), world)
    np.testing.assert_allclose([first.start, first.goal], [(10.25, -2.75), (11.25, -3.75)])


def test_scenarios_of_different_maps_never_share_one(write):
    path = write("a.map.scen", scenarios().replace("a.map", "b.map", 1))
    for world in (None, planning.GridWorld(CELLS)):
        with pytest.raises(ValueError, match=r"line 2: it is for the map 'a' and .* for 'b'"):
            planning.load_scenarios(path, world)
