"""Poses, the search, alignment and the elastic flow each recover what was planted."""

import numpy as np
import pytest
from PIL import Image

import hqrecog
from hqrecog.api.models import committee_of
from hqrecog.core.arrays import BUFFER
from hqrecog.core.imaging.edges import edge_field, faint_edge
from hqrecog.core.imaging.flow import flow
from hqrecog.core.imaging.patches import FADE
from hqrecog.core.imaging.patches import patches as cut_patches
from hqrecog.core.imaging.pose import Pose
from hqrecog.core.imaging.resample import blur, displaced, resize
from hqrecog.core.register.pairs import Patches
from hqrecog.core.register.photo import prepare
from hqrecog.core.register.search import BOXED_ENDS
from tests.drawn import texture

BOX = (50, 55, 150, 145)
CORNERS = np.array([[-1, 1, 0], [1, 1, -1], [1, 1, 1]])  # of a triangle


@pytest.fixture
def recognizer(model):
    return committee_of(model).members[0]


def planted(samples, gallery, label, pose):
    """A photo in which the drawing's frame lies at `pose` within BOX."""
    with Image.open(samples / "signs" / f"{label}.png") as drawing:
        frame = Pose.of_box(gallery.frames[gallery.names.index(label)] * np.tile(drawing.size, 2))
        back = (frame @ (Pose.of_box(BOX) @ pose).inverse).matrix[:2].ravel().tolist()
        warped = drawing.transform((200, 200), Image.Transform.AFFINE, back, Image.Resampling.BICUBIC)
    picture = Image.fromarray(texture(np.random.default_rng(0), 200, 5))
    picture.paste(warped, (0, 0), warped)
    return np.array(picture)


def test_a_pose_composes_and_inverts():
    pose = Pose.of_box((10, 20, 50, 40)) @ Pose.turned(np.array(0.3))
    np.testing.assert_allclose((pose.inverse @ pose).matrix, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(pose.box, (10, 20, 50, 40))
    assert pose.log_size == pytest.approx(np.log(200) / 2)
    assert Pose.zoom(np.array([3, 3])).skew == 0 < pose.skew


@pytest.mark.parametrize("seed", range(8))
def test_a_planted_warp_is_recovered(recognizer, samples, seed):
    rng, gallery = np.random.default_rng(seed), recognizer.gallery
    label, pose = (
        gallery.names[5 * seed],
        Pose.turned(rng.uniform(-0.2, 0.2, ())) @ Pose.of_step(rng.uniform(-0.06, 0.06, 6)),
    )
    registered = recognizer.register([prepare(planted(samples, gallery, label, pose), BOX, 40)])
    pairs = recognizer.compare(registered, [], {}).pairs
    found = registered.to_photo(pairs)[list(pairs.image).index(gallery.names.index(label))]
    assert np.abs((found.matrix - (Pose.of_box(BOX) @ pose).matrix) @ CORNERS).max() < 4  # pixels of 100


@pytest.mark.parametrize("box", [(-0.78, -1.06, 1.06, 0.78), (-1.06, -0.78, 0.78, 1.06), (-0.78, -0.78, 0.78, 0.78)])
def test_the_search_finds_a_planted_place(recognizer, samples, box):
    photo = prepare(planted(samples, recognizer.gallery, "cattle", Pose.of_box(box)), BOX, 40)
    patches = Patches.around([photo.image], [photo.box], recognizer.placer.grid)
    starts = recognizer.placer.search.starts(patches, BOXED_ENDS, np.array([photo.aspect]), 1)
    np.testing.assert_allclose(starts.pose.box[0], box, atol=0.1)


def test_a_planted_occluder_is_not_visible(recognizer, samples):
    pixels = planted(samples, recognizer.gallery, "children", Pose.of_step(np.zeros(6)))
    clear = recognizer.register([prepare(pixels, BOX, 40)]).visible[0]
    pixels[115:150, 45:100] = (30, 200, 60)
    covered = recognizer.register([prepare(pixels, BOX, 40)]).visible[0]
    assert covered[31:37, 6:16].mean() < 0.2 < 0.7 < clear[31:37, 6:16].mean()
    assert covered[31:37, 26:34].mean() > 0.7


def test_a_planted_bend_is_undone():
    image = texture(np.random.default_rng(0), 48, 1.5).transpose(2, 0, 1)[None] / np.float32(255)
    bend = np.zeros((1, 2, 40, 40), np.float32)
    bend[0, 1] = np.linspace(-1.8, 1.8, 40)[:, None]
    seen, expected = (edge_field(x, faint_edge(x), 2) for x in (image, displaced(image, bend)))
    assert np.abs(flow(seen, expected) - bend).mean() < 0.2 < np.abs(bend).mean()


def test_a_patch_is_blurred_only_where_it_lies_off_its_photo():
    image = texture(np.random.default_rng(0), 64, 2).transpose(2, 0, 1) / np.float32(255)
    within, off = cut_patches([image, image], [(12, 12, 52, 52), (0, 12, 40, 52)], (40, 40))
    assert within == pytest.approx(image, abs=1e-5)
    assert off[..., 12:] == pytest.approx(image[..., :52], abs=1e-5)
    assert off[..., :5] == pytest.approx(blur(resize(image, (-12, 0, 52, 64), (64, 64)), FADE * 40)[..., :5], abs=2e-3)


def test_the_callers_numpy_settings_are_left_alone(model, samples):
    before = np.getbufsize()
    hqrecog.recognize(model, samples / "p1.png")
    assert np.getbufsize() == before != BUFFER
