import numpy as np
import pytest
from PIL import Image

from twin.errors import InputError
from twin.multiscale import Cooled, Fixed, Flux, Problem
from twin.multiscale.grids import read_grid, write_grid
from twin.multiscale.options import field_from, problem_from, shape_from

GRID = [[1.5, 2.0, 3.25], [4.0, 0.5, 6.0]]
PATTERN = np.array([[0, 1, 1], [0, 0, 1]], np.uint8)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,3.25\n4,0.5,6",
        "\ufeff1,5;2;3,25;\r\n\r\n4;0,5;6;\r\n",
        "# conductivity\n 1.5  2.0e0 3.25\n 4    .5    6\n",
        "Panel 7\n\nleft\tmiddle\tright\n1.5\t2\t3.25\n4\t0.5\t6\n",
        ",0,1,2\n0,1.5,2.0,3.25\n1,4.0,0.5,6.0\n",
        "0,1,2\n1.5,2.0,3.25\n4.0,0.5,6.0\n",
        '"","V1","V2","V3"\n"1",1.5,2,3.25\n"2",4,0.5,6\n',
        "row,a,b,c\ntop,1.5,2,3.25\nbottom,4,0.5,6\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_grid(tmp_path / "a.csv").tolist() == GRID


@pytest.mark.parametrize("name", ["a.npy", "a.CSV", "a.txt", "a"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 600), (5, 1)])
def test_what_is_written_is_read(tmp_path, name, shape):
    values = np.random.default_rng(0).lognormal(size=shape)
    write_grid(tmp_path / name, values)
    assert read_grid(tmp_path / name).tolist() == values.tolist()


@pytest.mark.parametrize("first_row", ["1,,3", ",2,3", "1,2,", "NaN,2,3", "1,2,#N/A"])
def test_a_gap_in_the_first_row_stays_a_gap(tmp_path, first_row):
    (tmp_path / "a.csv").write_text(first_row + "\n" + "4,5,6\n" * 5)
    grid = read_grid(tmp_path / "a.csv")
    assert grid.shape == (6, 3) and np.isnan(grid[0]).sum() == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"1,2\n" + b"4,5,6\n" * 5, "line 1 has 2 values"),
        (b"4,5,6\n" * 5 + b"1,2,3,4\n", "line 6 has 4 values"),
        (b"1,x2,3\n" + b"4,5,6\n" * 5, "line 1 has 'x2'"),
        (b"PK\3\4" + bytes(100), "not a NumPy array"),
        (b"\x93NUMPY\1\0", "not a whole NumPy array"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, content, words):
    (tmp_path / "a.dat").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_grid(tmp_path / "a.dat")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([[{}]]), "array of numbers"),
        (np.ones((2, 2, 2)), "two axes"),
        (np.ones((1, 5000)), "limit of 4096"),
    ],
)
def test_an_unfit_array_is_refused(tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=words):
        read_grid(tmp_path / "a.npy")


@pytest.mark.parametrize("mode", ["L", "RGB", "P", "I;16"])
def test_an_image_gives_two_phases(tmp_path, mode):
    Image.fromarray(40 + 60 * PATTERN).convert(mode).save(tmp_path / "a.PNG")
    assert read_grid(tmp_path / "a.PNG", phases=(5, 0.2)).tolist() == np.where(PATTERN, 0.2, 5).tolist()
    with pytest.raises(InputError, match="--phases"):
        read_grid(tmp_path / "a.PNG")


def test_noise_and_a_stray_pixel_do_not_blur_the_phases(tmp_path):
    pattern = np.kron(PATTERN, np.ones((16, 16), np.uint8))
    grey = 40 + 60 * pattern + np.random.default_rng(0).integers(0, 10, pattern.shape, np.uint8)
    grey[0, -1] = 255
    Image.fromarray(grey).save(tmp_path / "a.jpg", quality=95)
    assert read_grid(tmp_path / "a.jpg", phases=(1, 1000)).tolist() == np.where(pattern, 1000, 1).tolist()


def test_shades_span_a_range_and_transparency_is_missing(tmp_path):
    Image.fromarray(np.array([[[10, 255], [60, 255], [210, 255], [0, 0]]], np.uint8)).save(tmp_path / "a.png")
    np.testing.assert_equal(read_grid(tmp_path / "a.png", shades=(1, 5)), [[1, 2, 5, np.nan]])


def test_a_floating_point_image_holds_its_own_values(tmp_path):
    Image.fromarray(np.float32(GRID)).save(tmp_path / "a.tif")
    assert read_grid(tmp_path / "a.tif").tolist() == GRID


def test_sides_are_read_in_order():
    found = problem_from("2", ["all=insulated", "X-low = fixed:-3", "y-high=cooled:10:20"], 0.0, 1.0)
    assert found == Problem(2.0, (Fixed(-3.0), Flux(), Flux(), Cooled(10.0, 20.0)))


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: problem_from("1", ["left=fixed:1"], 0, 1), "the sides are"),
        (lambda: problem_from("1", ["x-low"], 0, 1), "a side is fixed:U"),
        (lambda: problem_from("1", ["x-low=cooled"], 0, 1), "a side is fixed:U"),
        (lambda: problem_from("hot", [], 0, 1), "neither a number nor a file"),
        (lambda: field_from("log-gaussian", 1, 32, None, None, 10, None, None), "takes no --contrast"),
        (lambda: shape_from("big"), "256x128"),
    ],
)
def test_unclear_options_are_refused(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt()
