import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftatrium import InputError, read_fiducials
from leftatrium.appendage.box import fiducial_box
from leftatrium.imaging.grid import Grid

POINTS = np.array([[41.3, -3.4, -136.5], [28, -9, -147.5], [61, 20.5, -147.5], [50.5, 5, -156]])
SCAN = Grid.upright([40, 0, -140], (100, 100, 100), 1.0)
HEADING = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"


def fcsv(points, system="LPS"):
    rows = [
        f'{n},{x!r},{y!r},{z!r},0,0,0,1,1,1,0,"a, b",,'
        for n, (x, y, z) in enumerate(points.tolist())
    ]
    return "\n".join(
        ["# Markups fiducial file version = 4.11", f"# CoordinateSystem = {system}", HEADING, *rows]
    )


@given(
    st.lists(st.tuples(*[st.floats(-2000, 2000)] * 3), min_size=1, max_size=6),
    st.sampled_from(["LPS", "RAS", "0", "1"]),
    st.sampled_from(["plain", "windows", "semicolons", "tabs", "title", "upper case"]),
)
def test_fcsv_as_people_save_it(tmp_path_factory, points, system, form):
    points = np.array(points)
    text = fcsv(points * ([-1, -1, 1] if system in ("RAS", "0") else 1), system)
    text = {
        "plain": text,
        "windows": "\ufeff" + text.replace("\n", "\r\n\r\n"),
        "semicolons": text.replace(",", ";").replace(".", ",") + "\n;;;;\n",
        "tabs": text.replace(",", "\t"),
        "title": "Fiducials of study 7\n\n" + text,
        "upper case": text.upper(),
    }[form]
    path = tmp_path_factory.mktemp("points") / "POINTS.FCSV"
    path.write_bytes(text.encode())
    np.testing.assert_array_equal(read_fiducials(path), points)


def test_slicer_3_list_is_ras(tmp_path):
    rows = [f"F,{-x},{-y},{z},1,1" for x, y, z in POINTS]
    (tmp_path / "old.fcsv").write_text(
        "\n".join(["# Fiducial List file x", "# columns = label,x,y,z,sel,vis", *rows])
    )
    np.testing.assert_allclose(read_fiducials(tmp_path / "old.fcsv"), POINTS)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.fcsv", "x,y,z\n1,2,3", "LPS or RAS"),
        ("a.fcsv", fcsv(POINTS).replace("28.0", "n/a"), "Line 5"),
        ("a.fcsv", "", "heading"),
        ("a.mrk.json", '{"markups": [', "line 1"),
        ("a.mrk.json", "[1]", "not a Slicer markups file"),
        (
            "a.mrk.json",
            json.dumps({"markups": [{"controlPoints": [{"position": [1, 2]}]}]}),
            "damaged",
        ),
        ("a.nrrd", "", "not a markups file"),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_fiducials(tmp_path / name)


@given(st.permutations(range(4)))
def test_the_box_ignores_the_order(order):
    np.testing.assert_array_equal(
        fiducial_box(POINTS[order], SCAN), [[28, -9, -156], [61, 20.5, -136.5]]
    )


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (POINTS[:3], "there are 3"),
        (POINTS[:0], "there are 0"),
        (POINTS[[0, 1, 2, 3, 0]], "there are 5"),
        (POINTS * [-1, -1, 1], "RAS and LPS"),
        (POINTS + [[0], [0], [90], [0]], "outside the scan: 3"),
        (POINTS * [1, 1, 0] - [0, 0, 140], "flat"),
        (POINTS * np.nan, "finite"),
    ],
)
def test_bad_points_name_the_cause(points, cause):
    with pytest.raises(InputError, match=cause):
        fiducial_box(points, SCAN)
