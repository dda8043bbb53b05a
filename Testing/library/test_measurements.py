"""Measurements against shapes whose true figures are known in closed form."""

import json

import numpy as np
import pytest
from scipy import ndimage, special

from leftatrium import (
    InputError,
    Volume,
    measure_appendage,
    measure_atrium,
    read_mask,
    simulate_ct,
    write_volume,
)
from leftatrium.imaging.filling import has_filling_defect
from leftatrium.imaging.grid import Grid
from leftatrium.measure.appendage import figures_of
from leftatrium.measure.cycle import Cycle
from leftatrium.measure.devices import SHIPPED_TABLE, read_devices
from leftatrium.measure.planes import Plane, angle_between
from leftatrium.measure.projections import edge_on_views, suggested_view

import shapes
from helpers import DATA, ball, command, small_ct

SHAPES = {
    "elliptic": shapes.elliptic(),
    "tapered": shapes.tapered(),
    "bent by 60": shapes.bent(60),
    "bent by 110": shapes.bent(110),
    "two lobes": shapes.branched(1),
    "four lobes": shapes.branched(3),
}


def tube(radius=10, length=40, spacing=0.6):
    return shapes.voxelise(shapes.elliptic(radius, radius, length), spacing)


@pytest.mark.parametrize("with_atrium", [True, False])
@pytest.mark.parametrize(("seed", "spacing"), [(1, 0.35), (2, 0.6), (4, (0.7, 0.7, 1.0))])
@pytest.mark.parametrize("name", SHAPES)
def test_analytic_appendages(name, seed, spacing, with_atrium):
    truth = SHAPES[name]
    posed = shapes.voxelise(truth, spacing, seed)
    found = measure_appendage(posed.mask, atrium=posed.atrium if with_atrium else None)
    ostium, (a, b) = found.ostium, np.divide(truth.diameters, 2)
    assert (ostium.max_diameter_mm, ostium.min_diameter_mm) == pytest.approx(
        truth.diameters, abs=0.5
    )
    assert ostium.area_derived_mm == pytest.approx(2 * np.sqrt(a * b), abs=0.5)
    perimeter = 4 * a * special.ellipe(1 - (b / a) ** 2)
    assert ostium.perimeter_derived_mm == pytest.approx(perimeter / np.pi, abs=0.5)
    assert angle_between(ostium.plane.normal_lps, posed.normal) < 5
    assert np.linalg.norm(ostium.plane.centre_lps_mm - posed.centre) < 0.6
    assert found.centreline.length_mm == pytest.approx(truth.length, rel=0.05)
    assert found.bend_angle_deg == pytest.approx(truth.bend, abs=10)
    assert len(found.lobes) == truth.lobes
    if truth.volume_mm3:
        assert found.volume_ml * 1000 == pytest.approx(truth.volume_mm3, rel=0.02)


@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        (shapes.bent(110), "chicken wing"),
        (shapes.elliptic(10, 9, 46), "windsock"),
        (shapes.elliptic(11, 9, 28), "cauliflower"),
    ],
)
def test_shape_class(truth, kind):
    posed = shapes.voxelise(truth, 0.7, 4)
    assert measure_appendage(posed.mask, atrium=posed.atrium).shape_class == kind


def test_landing_zones_of_a_round_tube():
    posed = tube(radius=10.2)
    found = measure_appendage(posed.mask, atrium=posed.atrium)
    amulet, watchman = found.zones["amulet"], found.zones["watchman"]
    assert found.depth_mm == pytest.approx(40, abs=0.6)
    assert amulet.section.plane.centre_lps_mm == pytest.approx([0, 0, 10], abs=0.5)
    assert amulet.shift_changes_mm["max_diameter_mm"] < 0.1
    assert amulet.tilt_changes_mm["max_diameter_mm"] == pytest.approx(0.31, abs=0.15)
    (fit,) = amulet.fits
    assert (fit.size_mm, fit.deep_enough) == (25, True)
    assert fit.compression_percent == pytest.approx(100 * (1 - 20.4 / 25), abs=1.2)
    # From one rim to 10 mm inside the other.
    assert watchman.section.max_diameter_mm == pytest.approx(np.hypot(20.4, 10), abs=0.5)
    assert [fit.size_mm for fit in watchman.fits] == [27, 31]


def test_adjusted_planes_follow_the_taper():
    posed = shapes.voxelise(shapes.tapered(11, 4, 34), 0.5)
    shape = measure_appendage(posed.mask, atrium=posed.atrium).shape
    planes = {
        "ostium": Plane.through([0, 0, 4], [0, 0, -1]),
        "amulet": Plane.through([1, 0, 17], [0, 0, 1]),
    }
    found = figures_of(shape, read_devices(), planes)
    assert found.ostium.area_derived_mm == pytest.approx(22 - 14 * 4 / 34, abs=0.3)
    assert found.zones["amulet"].section.area_derived_mm == pytest.approx(15, abs=0.3)
    assert found.depth_mm == pytest.approx(34, abs=0.7)
    for plane in (Plane.through([0, 0, 70], [0, 0, 1]), Plane.through([0, 0, 3], [1, 0, 1])):
        assert "amulet" in figures_of(shape, read_devices(), {"amulet": plane}).withheld


@pytest.mark.parametrize("seed", range(5))
def test_c_arm_views_lie_in_the_plane(seed):
    plane = Plane.through([0, 0, 0], np.random.default_rng(seed).normal(size=3))
    lao, cranial = np.radians([*edge_on_views(plane), suggested_view(plane)]).T
    # The detector starts in front, at -y, and turns to the left and to the head.
    beams = [np.sin(lao) * np.cos(cranial), -np.cos(lao) * np.cos(cranial), np.sin(cranial)]
    np.testing.assert_allclose(plane.normal_lps @ beams, 0, atol=1e-6)


def test_no_ostium_is_guessed_for_a_ball():
    found = measure_appendage(ball(10, spacing=(0.6,) * 3)).as_dict()
    assert found["volume_ml"] == pytest.approx(4.19, rel=0.02)
    assert found["ostium"] is found["depth_mm"] is found["lobe_count"] is None
    assert "not found" in found["withheld"]["ostium"]


def test_thick_slices_withhold_sizes_alone():
    posed = tube(spacing=(0.7, 0.7, 2.0))
    found = measure_appendage(posed.mask, atrium=posed.atrium)
    assert found.zones["amulet"].fits is None
    assert "2.0 mm" in found.withheld["device_sizes"]
    assert found.ostium.mean_diameter_mm == pytest.approx(20, abs=0.7)


@pytest.mark.parametrize("edge", ["grid", "padding"])
def test_a_cut_off_appendage_has_no_length_or_volume(edge):
    posed = tube()
    keep = posed.mask.grid.shape[0] - 30
    mask, scan = posed.mask.voxels.copy(), posed.mask.voxels * 400 - 50
    mask[keep:], scan[keep:] = 0, -3024
    scan = posed.mask.with_voxels(scan)
    if edge == "grid":
        scan = scan.crop((slice(0, keep), *(slice(0, n) for n in scan.grid.shape[1:])))
    found = measure_appendage(posed.mask.with_voxels(mask), atrium=posed.atrium, scan=scan)
    assert found.volume_ml is found.depth_mm is found.zones["amulet"].fits is None
    assert "cut off" in found.withheld["volume_ml"]
    assert found.ostium.mean_diameter_mm == pytest.approx(20, abs=0.5)


def test_a_device_cannot_count_on_depth_that_just_clears_a_fold():
    posed = shapes.voxelise(shapes.folded(length=36, fold_at=11, clearance=0.4), 0.35, 3)
    found = measure_appendage(posed.mask, atrium=posed.atrium)
    assert found.depth_mm == pytest.approx(36, abs=0.6)
    assert found.zones["amulet"].depth_mm == pytest.approx(11, abs=0.8)
    assert "if the ostium tilts" in found.warnings[0]

    plain = measure_appendage(tube().mask)
    assert plain.zones["amulet"].depth_mm == plain.depth_mm
    assert not any("tilts" in warning for warning in plain.warnings)


@pytest.mark.parametrize("flaw", [{}, {"thrombus": True}, {"filling": 0.1}], ids=str)
def test_a_filling_defect_withholds_the_depth(flaw):
    phantom = simulate_ct(24, spacing_mm=0.9, margin_mm=22, **{"filling": 1} | flaw)
    mask = phantom.mask.voxels > 0
    if "thrombus" in flaw:
        mask &= ndimage.gaussian_filter(phantom.image.voxels, 0.7) > 250
    atrium = phantom.labels.with_voxels(phantom.labels.voxels == 2)
    found = measure_appendage(phantom.mask.with_voxels(mask), atrium=atrium, scan=phantom.image)
    assert (found.depth_mm is None) == bool(flaw)
    assert ("filling defect" in found.withheld.get("device_sizes", "")) == bool(flaw)


@pytest.mark.parametrize("blood_hu", [130, 250, 500])
@pytest.mark.parametrize("dim_part", ["clot", "slow tip", "muscle beside it"])
def test_dim_tissue_is_a_defect_only_where_the_lumen_goes_on(blood_hu, dim_part):
    grid = Grid.upright([0, 0, 0], (60, 60, 90), 0.8)
    x, y, z = grid.to_lps(np.indices(grid.shape).reshape(3, -1).T).T.reshape(3, *grid.shape)
    in_tube = np.hypot(y, z) < 6
    lumen, tip = in_tube & (x > -25) & (x < 5), in_tube & (x >= 5) & (x < 15)
    dim, dim_hu = {
        "clot": (tip, 45),
        "slow tip": (tip, 40 + 0.2 * (blood_hu - 40)),
        "muscle beside it": (z < -5, 40 + 0.15 * (blood_hu - 40)),
    }[dim_part]
    scan = ndimage.gaussian_filter(np.select([lumen, dim], [blood_hu, dim_hu], -90.0), 0.8)
    assert has_filling_defect(Volume(scan, grid), Volume(lumen, grid)) == (dim is tip)


def test_emptying_needs_every_phase():
    small, large = (measure_appendage(tube(radius).mask) for radius in (7, 10))
    cycle = Cycle({"0": small, "40": large})
    volume = [shapes.elliptic(r, r, 40).volume_mm3 for r in (7, 10)]
    assert cycle.emptying_percent == pytest.approx(100 * (1 - volume[0] / volume[1]), abs=1)
    assert cycle.largest_ostium_phase == "40"
    partial = Cycle(cycle.phases | {"80": None})
    assert partial.emptying_percent is partial.largest_ostium_phase is None


@pytest.mark.parametrize("veins", [3, 4, 5])
def test_analytic_atrium(veins):
    truth = shapes.atrium(veins=veins)
    found = measure_atrium(shapes.voxelise(truth, 1.0).mask, surface_area_m2=2)
    assert found.body_volume_ml * 1000 == pytest.approx(truth.volume_mm3, rel=0.04)
    assert found.body_volume_index_ml_m2 == found.body_volume_ml / 2
    assert list(found.diameters_mm.values()) == pytest.approx([44, 64, 54], abs=2.5)
    diameters = sorted(vein.ostium.area_derived_mm for vein in found.veins.values())
    expected = sorted(2 * radius for _, radius in list(shapes.VEINS.values())[:veins])
    assert diameters == pytest.approx(expected, abs=2)
    assert found.appendage.ostium.plane.centre_lps_mm[1] < -10


def test_a_ball_is_spherical_and_has_no_veins():
    found = measure_atrium(ball(25, reach=30))
    assert found.sphericity_percent > 99
    assert found.as_dict()["vein_count"] is None


@pytest.mark.parametrize(
    ("measure", "radius"), [(measure_appendage, 0), (measure_appendage, 30), (measure_atrium, 5)]
)
def test_a_mask_of_another_size_is_refused(measure, radius):
    with pytest.raises(InputError, match=r"empty|too large"):
        measure(ball(radius, reach=34))


def test_the_command_gives_the_same_for_any_axis_order_and_neighbour_file(tmp_path):
    def measured(*arguments):
        found = json.loads(command("measure", *arguments, "--structure", "laa", "--json").out)
        ostium = found["ostium"]
        return [
            found["depth_mm"],
            ostium["max_diameter_mm"],
            ostium["min_diameter_mm"],
            *ostium["centre_lps_mm"],
        ]

    labels = small_ct().labels
    write_volume(labels, tmp_path / "context.nrrd")
    write_volume(small_ct().mask.reorder((1, 2, 0), (True, False, True)), tmp_path / "mask.nii.gz")
    write_volume(Volume(labels.voxels == 2, labels.grid), tmp_path / "atrium.mha")
    expected = measured(tmp_path / "context.nrrd")
    for atrium in ("context.nrrd", "atrium.mha"):
        found = measured(tmp_path / "mask.nii.gz", "--atrium", tmp_path / atrium)
        assert found == pytest.approx(expected, abs=0.2)


def test_a_spreadsheets_table_of_sizes(tmp_path):
    text = SHIPPED_TABLE.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n")
    (tmp_path / "sizes.csv").write_text(
        "Occluders\n" + text.replace("device;", "Device;"), "utf-16"
    )
    assert read_devices(tmp_path / "sizes.csv") == read_devices()
    (tmp_path / "sizes.csv").write_text(SHIPPED_TABLE.read_text().replace("14.0", "19"))
    with pytest.raises(InputError, match="Line 4"):
        read_devices(tmp_path / "sizes.csv")


@pytest.mark.real
def test_real_masks_get_plausible_figures():
    for path in sorted(DATA.glob("laa-ct/*/labels/*")):
        found = measure_appendage(read_mask(path, 1), atrium=read_mask(path, 2))
        assert 10 < found.ostium.perimeter_derived_mm < 42, path
        assert 3 < found.depth_mm < found.centreline.length_mm + 3 < 85, path
    for path in sorted(DATA.glob("la-*/val/labels/*")):
        found = measure_atrium(read_mask(path))
        assert 0.6 < found.body_volume_ml / found.volume_ml <= 1, path
        assert 2 <= len(found.veins) <= 6, path
