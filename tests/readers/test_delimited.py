import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twin.errors import DataWarning, InputError
from twin.readers import delimited, read

pytestmark = pytest.mark.filterwarnings("error")

VALUES = np.random.default_rng(0).normal(size=(60, 2)).round(6) * [1, 1e-6]
ROWS = "".join(f"{row / 100:.2f},{a:.6f},{b:.6e}\n" for row, (a, b) in enumerate(VALUES))
CLEAN = "time,force,x\n" + ROWS


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_line(number, line):
    lines = CLEAN.splitlines()
    lines[number - 1] = line
    return "\n".join(lines) + "\n"


def assert_clean(recording, rows=60):
    assert (recording.rate_hz, list(recording.channels)) == (100, ["force", "x"])
    np.testing.assert_allclose(recording.matrix(["force", "x"]), VALUES[:rows], rtol=1e-12)


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "".join(f"{cell:>16}" for cell in line.split(",")) + " "),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', CLEAN),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\n0.10", "\n\n  \n,,\n0.10") + ",,\n,,\n\n",
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator in rows only": "time,force,x\n" + each_line(lambda line: line + ",", ROWS),
    "title": "Rig 7, run 12\nOperator,AB\nGain,2\n\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "commented header": "# made by a script\n# " + CLEAN,
    "comment between rows": CLEAN.replace("\n0.10", "\n# gain checked\n0.10"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": "when,load,response\n" + CLEAN,
    "time last": each_line(lambda line: "{1},{2},{0}".format(*line.split(","))),
    "header repeated": CLEAN.replace("\n0.10", "\ntime,force,x\n0.10").replace(
        "\n0.30", "\ntime,force,x\n0.30"
    ),
    "capitals": CLEAN.replace("time", "TIME"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "fortran": CLEAN.replace("e-", "D-"),
    "data frame index": "".join(
        f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(CLEAN.split())
    ),
    "padded with zero bytes": CLEAN + "\0" * 500,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_recording(read_text, spelling):
    assert_clean(read_text(SPELLINGS[spelling]))


@pytest.mark.parametrize(
    "heading",
    [
        "time [s],force [N],x [µm/m]\n",
        "time (s),force(N),x (µm/m)\n",
        "time / s,force / N,x / µm/m\n",
        "time,force,x\ns,N,µm/m\n",
        "t,force,x\n[s],[N],[µm/m]\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_units(read_text, heading, encoding):
    recording = read_text((heading + ROWS).encode(encoding))
    assert_clean(recording)
    assert recording.units == {"force": "N", "x": "µm/m"}


@pytest.mark.parametrize("names", [["accel[0]", "strain (top)"], ["1", "2"], ["Kraft ü", "振动"], ["m", "g"]])
def test_names_are_kept(read_text, names):
    assert list(read_text(f"time,{','.join(names)}\n{ROWS}").channels) == names


def test_repeated_names_are_numbered_without_a_clash(read_text):
    with pytest.warns(DataWarning, match="more than one column is named 'a'"):
        recording = read_text("a,a,a_2\n1.5,2,3\n4,5,6\n")
    assert {name: values[0] for name, values in recording.channels.items()} == {"a": 1.5, "a_3": 2, "a_2": 3}


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("1,2\n3,4\n", {"ch1": [1, 3], "ch2": [2, 4]}),
        ("7", {"ch1": [7]}),
        ("x\n1.5\n2.25\n3", {"x": [1.5, 2.25, 3]}),
        ("x\n1,5\n2,05\n", {"x": [1.5, 2.05]}),
        ("0,5\n-0,025\n", {"ch1": [0.5, -0.025]}),
        ("Run 5\n\n0.5\n2\n", {"ch1": [0.5, 2]}),
        ("Low G Accel\n0.5\n2\n", {"Low G Accel": [0.5, 2]}),
        ('x\n1\n""\nnan\n', {"x": [1, np.nan, np.nan]}),
        ("nan\n1\n2\n", {"ch1": [np.nan, 1, 2]}),
        ("0,1,2\n0.5,1,2\n", {"0": [0.5], "1": [1], "2": [2]}),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [np.nan, np.nan]}),
        ("a,b\n1,2\n,\n3,4\n", {"a": [1, np.nan, 3], "b": [2, np.nan, 4]}),
    ],
)
def test_small_files_without_time(read_text, text, channels):
    recording = read_text(text)
    assert recording.rate_hz is None
    np.testing.assert_equal(dict(recording.channels), channels)


def test_names_with_spaces_above_aligned_columns(read_text):
    recording = read_text("Time [s]  Acc 1 [g]  Acc 2 [g]\n" + ROWS.replace(",", "   "))
    assert recording.units == {"Acc 1": "g", "Acc 2": "g"}


@pytest.mark.parametrize(("text", "first"), [("x\n1,5\n2,25\n", 1.5), ("x\ty\n1,234\t5\n2,345\t6\n", 1.234)])
def test_a_comma_that_reads_both_ways_is_said(read_text, text, first):
    with pytest.warns(DataWarning, match="read as"):
        assert read_text(text).channels["x"][0] == first


def test_rate_in_the_heading(read_text):
    assert read_text("# Sample rate: 2.5 kHz\na,b\n1,2\n3,4\n").rate_hz == 2500


def test_channels_in_rows(tmp_path):
    values = np.random.default_rng(1).normal(size=(3, 20_000))
    np.savetxt(tmp_path / "rows.txt", values)
    assert np.array_equal(read(tmp_path / "rows.txt").matrix(["ch1", "ch2", "ch3"]), values.T)


def test_many_channels_in_columns(tmp_path):
    values = np.random.default_rng(1).normal(size=(700, 600)).round(2)
    np.savetxt(tmp_path / "wide.csv", values, "%.2f", ",")
    recording = read(tmp_path / "wide.csv")
    assert np.array_equal(recording.matrix(list(recording.channels)), values)


@pytest.mark.parametrize("cell", ["", "NaN", "nan", "NAN", "n/a", "#N/A", "#DIV/0!", "null", " "])
def test_missing_cells(read_text, cell):
    force = read_text(with_line(2, f"0.00,{cell},1e-6")).channels["force"]
    assert np.flatnonzero(np.isnan(force)).tolist() == [0]


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (2, "0.00,-inf,1e-6", "1 infinite"),
        (2, "0.00,about 3,1e-6", "line 2, column 'force': 'about 3' is not a number"),
        (31, "0.29,OVER,1e-6", "line 31, column 'force'"),
        (31, "0.29,1", "line 31 does not have 3 cells"),
        (31, "0.29,1,5,1e-6", "line 31 does not have 3 cells"),
    ],
)
def test_one_bad_cell_is_one_missing_value(read_text, line, text, message):
    with pytest.warns(DataWarning) as caught:
        force = read_text(with_line(line, text)).channels["force"]
    assert message in str(caught[0].message)
    assert (len(force), np.flatnonzero(np.isnan(force)).tolist()) == (60, [line - 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,1.5,2.5\n", "footer"),
        (each_line(lambda line: line + ",ok").replace("x,ok", "x,state"), "left out 'state'"),
    ],
)
def test_text_is_left_out_with_a_warning(read_text, text, message):
    with pytest.warns(DataWarning, match=message):
        assert_clean(read_text(text))


@pytest.mark.parametrize("lost", range(2, len(CLEAN.split()[-1]) + 1))
def test_a_cut_anywhere_in_the_last_row_leaves_the_whole_rows(read_text, lost):
    with pytest.warns(DataWarning, match="cut short"):
        assert_clean(read_text(CLEAN[:-lost]), rows=59)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "no rows of numbers"),
        ("time,force\n", "no rows of numbers"),
        ("time\n0\n1\n", "no channel of numbers besides the time"),
        (bytes(range(256)) * 9, "in no format"),
        (re.sub(r",-([\d.]+),", r",(\1),", CLEAN), r"line \d+, column 'force': '\(.*not a number"),
        ("a;b\n0,5;1.234\n0,7;2.345\n0,1;0,2\n", "'1.234' is not a number"),
        ("time,force,x\n" + ROWS.replace(".", ","), "header has 3 names, but its rows have 6 cells"),
        ("time,sensor,value\n" + "".join(f"{n // 2},{'ab'[n % 2]},0.5\n" for n in range(40)), "take turns"),
        ("time,x\n0,1\n1e-320,2\n", "barely advances"),
        ("a1," * 300_000, "row of more than"),
        (",".join(f"c{n}" for n in range(10_001)) + "\n" + ",".join(["1"] * 10_001), "limit is 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_cause(read_text, content, message):
    with pytest.raises(InputError, match=r"recording\.csv: .*" + message):
        read_text(content)


def test_blocks_join_up_and_keep_line_numbers(read_text, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 300)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    assert_clean(read_text(CLEAN))
    with pytest.warns(DataWarning, match="line 50, column 'x'"):
        read_text(with_line(50, "0.48,1,broken"))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*'\n\n\n,,,;\t "#.-:0129e', "time", "t", "x", "nan", "1.5", "2024-02-03", "1:30"])
    )
)
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        try:
            recording = read(path)
        except InputError as error:
            assert str(error).startswith(str(path))
        else:
            assert {len(values) for values in recording.channels.values()} == {len(recording)} != {0}
