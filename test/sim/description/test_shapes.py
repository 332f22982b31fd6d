"""What a described twin collides with and draws."""

import sys

import mujoco
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import ConvexHull
from urdfs import box, link, small_arm, solid, ur_arm

from dvidia_hw import InputError
from dvidia_sim import Mode, Twin, World, load_profile, load_world
from dvidia_sim.description import meshes
from dvidia_sim.description.convex import convex_pieces
from dvidia_sim.model.assembly import plant_spec
from dvidia_sim.model.shapes import VISUAL_GROUP

TABLE = link("table", "world", body=box((2, 3, 0.1), (0, 0, -0.05)))


def lower(twin, upper_rad):
    """Swing the small arm down, and return the largest contact force at the end."""
    twin.step(np.linspace([0, 0, 0], [0, upper_rad, 0], 1500), Mode.SETPOINT)
    twin.step(np.tile([0, upper_rad, 0], (300, 1)), Mode.SETPOINT)
    return twin.truth().contact_n


def depth_m(pieces, points_m):
    """Return how deep each point lies in the pieces. It is negative outside them."""
    planes = [ConvexHull(piece).equations for piece in pieces]
    return np.max([-(points_m @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


def cup(inner_m, outer_m, height_m, sections=24):
    outline = [(0, -0.1), (outer_m, -0.1), (outer_m, height_m), (inner_m, height_m), (inner_m, 0)]
    return trimesh.creation.revolve([*outline, (0, 0)], sections=sections)


def test_the_table_stops_the_arm_and_overlaps_by_construction_give_no_force(urdf):
    collar = link("collar", "world", body=box((0.2, 0.2, 0.02), (0, 0, 0.11)))
    twin = Twin(urdf(small_arm(), TABLE, collar))
    assert lower(twin, 0.2) == 0
    assert twin.touched_s == 0
    twin.reset()
    assert lower(twin, 0.5) > 20
    # The lower edge of the last box is 0.62 m out and 0.02 m down.
    touch_rad = np.arcsin(0.2 / np.hypot(0.62, 0.02)) - np.arctan2(0.02, 0.62)
    assert twin.data.site("tool0").xpos[2] == pytest.approx(0.02 * np.cos(touch_rad), abs=0.003)


def test_a_fixture_that_the_arm_starts_in_still_collides(urdf):
    twin = Twin(urdf(small_arm(), link("post", "world", body=box((0.1,) * 3, (0.5, 0, 0.135)))))
    twin.step(np.zeros((5, 3)), Mode.SETPOINT)
    assert twin.truth().contact_n > 0


def test_fixtures_keep_their_place_beside_a_turned_mount(urdf):
    twin = Twin(urdf(small_arm(xyz=(0.3, 0.2, 1), rpy=(1, 2, 3)), TABLE))
    table = twin.data.geom(twin.model.body("fixture/table").geomadr[0])
    assert table.xpos == pytest.approx((0, 0, -0.05))
    assert table.xmat == pytest.approx(np.eye(3).ravel())


def test_arms_of_one_description_share_its_fixtures(urdf, tmp_path):
    path = urdf(small_arm("a_"), small_arm("b_", xyz=(0, 1, 0)), TABLE)
    (tmp_path / "world.yaml").write_text(
        "robots:\n"
        "  a: {profile: cell.urdf, tf_prefix: a_}\n"
        "  b: {profile: cell.urdf, tf_prefix: b_}\n"
    )

    def tables(world):
        return sum("table" in world.model.body(i).name for i in range(world.model.nbody))

    world = load_world(tmp_path / "world.yaml")
    assert tables(world) == 1
    world.step({"b": np.linspace([0, 0, 0], [0, 0.5, 0], 1500)}, Mode.SETPOINT)
    assert world.robots["a"].touched_s == 0
    assert world.robots["b"].truth().contact_n > 20
    copies = {
        name: load_profile(path, description={"tf_prefix": "a_"}, mount={"xyz_m": [x_m, 0, 0]})
        for name, x_m in (("near", 0), ("far", 5))
    }
    assert tables(World(copies)) == 2


def test_a_concave_fixture_does_not_swallow_the_arm(urdf, tmp_path):
    cup(0.8, 0.85, 1).export(tmp_path / "cell.stl")
    twin = Twin(urdf(small_arm(), link("cell", "world", body=solid('<mesh filename="cell.stl"/>'))))
    assert lower(twin, 0.2) == 0
    twin.reset()
    assert lower(twin, 0.5) > 20


@pytest.mark.parametrize("name", ["cup", "fence", "room"])
def test_convex_pieces_cover_the_surface_and_leave_the_inside_free(name):
    mesh = cup(0.8, 0.85, 1)
    if name != "cup":
        mesh = trimesh.creation.box(bounds=[(-0.8, -0.8, 0), (0.8, 0.8, 1)])
    if name == "fence":
        mesh.update_faces(mesh.face_normals[:, 2] == 0)
    if name == "room":
        mesh.invert()
    pieces = convex_pieces(np.array(mesh.triangles), 0.005, 128)
    assert depth_m(pieces, trimesh.sample.sample_surface(mesh, 2000, seed=0)[0]).min() > -1e-6
    inside_m = np.random.default_rng(0).uniform((-0.8, -0.8, 0.01), (0.8, 0.8, 0.99), (5000, 3))
    assert depth_m(pieces, inside_m[np.hypot(*inside_m.T[:2]) < 0.78]).max() < 0


def test_a_convex_mesh_stays_whole():
    assert len(convex_pieces(np.array(trimesh.creation.icosphere().triangles), 0.005, 128)) == 1


def test_the_tool_mesh_collides_and_loads_the_wrist_sensor(urdf, tmp_path):
    trimesh.creation.box(bounds=[(-10, -10, 0), (10, 10, 300)]).export(tmp_path / "rod.stl")
    urdf(small_arm(), TABLE)
    (tmp_path / "arm.yaml").write_text(
        "description: cell.urdf\narm: {has_wrench_sensor: true}\n"
        "tool: {mesh: rod.stl, mesh_scale: 0.001}\n"
    )
    twin = Twin(tmp_path / "arm.yaml")
    force_n = lower(twin, 0.23)
    assert force_n > 10
    wrench = twin.step(np.tile([0, 0.23, 0], (1, 1)), Mode.SETPOINT)["wrench"][0]
    assert np.linalg.norm(wrench[:3]) == pytest.approx(force_n, rel=0.05)
    assert twin.model.body("tool0").mass == 0


def test_a_collada_mesh_keeps_its_unit_scale_and_colour_and_is_cached(urdf, tmp_path, monkeypatch):
    cube = trimesh.creation.box((100, 200, 300))
    red = trimesh.visual.material.PBRMaterial(baseColorFactor=[255, 0, 0, 255])
    cube.visual = trimesh.visual.TextureVisuals(material=red)
    text = cube.export(file_type="dae").decode()
    assert "<unit" not in text
    (tmp_path / "cube.dae").write_text(text.replace("<up_axis", '<unit meter="0.001"/><up_axis'))
    body = solid(f'<mesh filename="file://{tmp_path}/cube.dae" scale="1 1 -2"/>')
    profile = load_profile(urdf(small_arm(), link("cube", "world", xyz=(0, 2, 0), body=body)))

    def check():
        model = plant_spec(profile, visual=True).compile()
        geoms = [*map(model.geom, np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH))]
        assert [sorted(geom.size) for geom in geoms] == [pytest.approx([0.05, 0.1, 0.3])] * 2
        assert [*geoms[0].rgba, *geoms[0].contype] == [1, 0, 0, 1, 0]

    check()
    meshes._IN_MEMORY.clear()
    monkeypatch.setitem(sys.modules, "trimesh", None)
    check()
    meshes._IN_MEMORY.clear()
    for path in meshes.cache_folder().iterdir():
        path.write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"cube.dae: .*pip install 'dvidia\[meshes\]'"):
        check()


def test_a_texture_becomes_plain_colours(tmp_path):
    image = Image.new("RGB", (8, 8), "red")
    image.paste("blue", (0, 0, 8, 4))
    cube = trimesh.creation.box()
    uv = np.column_stack([np.full(8, 0.5), 0.5 + 0.8 * cube.vertices[:, 2]])
    cube.visual = trimesh.visual.TextureVisuals(uv=uv, image=image)
    cube.export(tmp_path / "cube.glb")
    profile = load_profile("ur5e", tool={"mesh": tmp_path / "cube.glb"})
    found = meshes.visual_meshes(profile.shapes[0], None)
    heights = {tuple(mesh.rgba[:3]): mesh.vertices_m[mesh.faces, 2].mean() for mesh in found}
    assert heights[0, 0, 1] > 0 > heights[1, 0, 0]


def test_a_damaged_mesh_is_named(tmp_path):
    (tmp_path / "tool.stl").write_text("This is no mesh.")
    with pytest.raises(InputError, match=r"tool\.stl: .*export it again"):
        Twin(load_profile("ur5e", tool={"mesh": tmp_path / "tool.stl"}))


def test_links_with_no_shapes_get_capsules_that_meet_the_table(urdf):
    path = urdf(small_arm())
    path.write_text(path.read_text().replace("visual>", "unused>").replace("collision>", "unused>"))
    twin = Twin(path, "table")
    assert lower(twin, 0.2) == 0
    twin.reset()
    assert lower(twin, 0.5) > 20


def test_ur_description_changes_the_pictures_and_not_the_physics(urdf, tmp_path, monkeypatch):
    def shapes(visual):
        model = plant_spec(load_profile("ur10e"), visual=visual).compile()
        drawn = model.geom_type[model.geom_group == VISUAL_GROUP]
        return model.geom_size[model.geom_contype > 0].tolist(), set(drawn.tolist())

    before = shapes(visual=False)
    (tmp_path / "ur_description" / "urdf").mkdir(parents=True)
    arm = ur_arm("ur10e").replace("</inertial>", "</inertial>" + box((0.1, 0.1, 0.1)))
    urdf(arm.replace("collision>", "unused>"), name="ur_description/urdf/ur.urdf.xacro")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path))
    assert shapes(visual=False) == before
    assert shapes(visual=True) == (before[0], {int(mujoco.mjtGeom.mjGEOM_BOX)})
