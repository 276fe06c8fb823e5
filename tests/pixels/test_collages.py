"""A collage and the original of a crop both contain a picture. Only the original is kept."""

import pytest
from commands import run
from pictures import saved, scene
from PIL import Image, ImageOps


def collage(seeds, tile, gap=0):
    sheet = Image.new("RGB", [2 * side + 3 * gap for side in tile], "white")
    for place, seed in enumerate(seeds):
        corner = gap + place % 2 * (tile[0] + gap), gap + place // 2 * (tile[1] + gap)
        sheet.paste(ImageOps.fit(scene(seed), tile), corner)
    return sheet


def listed(folder, pictures, *options):
    """Return the groups, and the names that a drop list would hold."""
    for name, picture in pictures.items():
        saved(folder / f"{name}.jpg", picture, quality=90)
    groups = run("dupes", folder, "--partial", "--json", *options).records
    keys = {copy["key"] for group in groups for copy in group["copies"]}
    return groups, {name for name in pictures if str(folder / f"{name}.jpg") in keys}


SOURCES = {f"source{seed}": scene(seed) for seed in range(4)}


@pytest.mark.parametrize(
    ("tile", "gap", "options"),
    [
        ((320, 240), 0, []),
        ((400, 300), 8, []),
        ((560, 420), 0, []),
        ((300, 260), 6, []),
        ((320, 240), 0, ["--quick"]),
    ],
)
def test_a_collage_is_listed_and_its_sources_are_not(tmp_path, tile, gap, options):
    pictures = SOURCES | {"collage": collage(range(4), tile, gap)}
    [group], dropped = listed(tmp_path / "photos", pictures, *options)
    assert dropped == {"collage"} and group["reason"] == "the source of a collage"
    assert not group["copies"][0]["move"]


def test_two_collages_a_half_of_one_and_a_small_copy(tmp_path):
    whole = collage(range(4), (400, 300))
    made = {
        "whole": whole,
        "half": whole.crop((0, 0, 800, 300)),
        "other": collage([3, 7, 8, 2], (360, 270)),
        "small": scene(1).resize((240, 180)),
    }
    _, dropped = listed(tmp_path / "photos", SOURCES | made)
    assert {"whole", "small"} <= dropped <= made.keys()


@pytest.mark.parametrize(("zoom", "options"), [(1, []), (1.6, []), (1, ["--quick"])])
def test_the_original_of_crops_is_kept(tmp_path, zoom, options):
    original, size = scene(5, (800, 600)), (round(400 * zoom), round(300 * zoom))
    crops = {
        f"crop{left}": original.crop((left, top, left + 400, top + 300)).resize(size)
        for left, top in ((0, 0), (400, 300), (150, 170))
    }
    [group], dropped = listed(tmp_path / "photos", crops | {"original": original}, *options)
    assert dropped == crops.keys() and group["reason"] == "most pixels"


def test_quick_takes_no_enlarged_crop_for_the_source_of_a_collage(tmp_path):
    original = scene(5, (800, 600))
    crop = original.crop((150, 170, 550, 470)).resize((640, 480))
    assert listed(tmp_path / "photos", {"original": original, "crop": crop}, "--quick")[1] == {
        "crop"
    }
