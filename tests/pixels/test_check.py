import io
import random
import shutil

import cv2
import numpy as np
import pillow_heif
import pytest
from pictures import encoded, scene
from PIL import Image, ImageCms, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks import lookalikes, programs
from haarpoon.matching.pixels import Subject, check, differences
from haarpoon.matching.pixels.glance import plainly_edited
from haarpoon.results import Transform

PHOTO = encoded(scene(3), quality=90)
QUICKLY = {"enc_params": {"preset": "ultrafast"}}
FILTERS = list(Image.Resampling)


def opened(data=PHOTO):
    return Image.open(io.BytesIO(data)).convert("RGB")


def scaled(picture, scale, method=Image.Resampling.LANCZOS):
    return picture.resize([round(side * scale) for side in picture.size], method)


def judged(a, b, transform=Transform()):  # noqa: B008
    return check(Subject(a), Subject(b), transform)[:2]


def heic(picture, **options):
    pillow_heif.from_pillow(picture).save(file := io.BytesIO(), **options, **QUICKLY)
    return file.getvalue()


COPIES = {
    "coarser": lambda p: encoded(p, quality=70),
    "finer": lambda p: encoded(p, quality=98, subsampling=0),
    "progressive": lambda p: encoded(p, quality=80, progressive=True, subsampling=1),
    "twice": lambda p: encoded(opened(encoded(p, quality=72)), quality=85),
    "webp": lambda p: encoded(p, "WEBP", quality=75),
    "small webp": lambda p: encoded(scaled(p, 0.5), "WEBP", quality=85),
    "half": lambda p: encoded(scaled(p, 0.5), quality=85),
    "half png": lambda p: encoded(scaled(p, 0.5), "PNG"),
    "quarter": lambda p: encoded(scaled(p, 0.25), quality=90),
    "upscale": lambda p: encoded(scaled(p, 2), quality=95),
    "slight upscale": lambda p: encoded(scaled(p, 1.05), "PNG"),
}


def retouched(picture):
    box = 200, 140, 214, 154
    picture.paste(ImageEnhance.Brightness(picture.crop(box)).enhance(0.75), box)
    return picture


def recolored(picture):
    picture.paste(Image.merge("RGB", picture.crop((40, 40, 90, 90)).split()[::-1]), (40, 40))
    return picture


def shifted(picture):
    move = 1, 0, 0.8, 0, 1, 0
    moved = picture.transform(picture.size, Image.Transform.AFFINE, move, Image.Resampling.BICUBIC)
    picture.paste(moved.crop((0, 0, picture.width - 2, picture.height)))
    return picture


EDITS = {
    "retouched": retouched,
    "recolored": recolored,
    "shifted": shifted,
    "gray": lambda p: p.convert("L").convert("RGB"),
    "brighter": lambda p: ImageEnhance.Brightness(p).enhance(1.03),
    "saturated": lambda p: ImageEnhance.Color(p).enhance(1.12),
    "sharpened": lambda p: p.filter(ImageFilter.UnsharpMask(2, 80, 0)),
    "blurred": lambda p: p.filter(ImageFilter.GaussianBlur(2)),
    "cropped": lambda p: p.crop((4, 3, 396, 297)).resize(p.size),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_the_same_and_its_original_is_the_source(copy):
    data = COPIES[copy](opened())
    assert judged(PHOTO, data) == ("same", "a")
    assert judged(data, PHOTO) == ("same", "b")


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_through_every_kind_of_copy(edit):
    edited = EDITS[edit](opened())
    verdicts = {name: judged(PHOTO, copy(edited))[0] for name, copy in COPIES.items()}
    assert verdicts == dict.fromkeys(COPIES, "edited")


@pytest.mark.parametrize("method", FILTERS, ids=lambda method: method.name)
def test_every_filter_of_pillow(method):
    assert judged(PHOTO, encoded(scaled(opened(), 0.61, method), quality=88)) == ("same", "a")


@pytest.mark.parametrize("method", ["LINEAR", "AREA", "CUBIC", "LANCZOS4"])
def test_opencv_scaling_by_a_factor_that_rounds_the_size(method):
    factor, how = 0.57, getattr(cv2, f"INTER_{method}")
    original = encoded(scene(4, (403, 305)), quality=92)
    small = cv2.resize(np.asarray(opened(original)), None, None, factor, factor, how)
    assert judged(original, encoded(Image.fromarray(small), quality=85)) == ("same", "a")


@pytest.mark.parametrize(
    ("command", "program"), [("convert", "imagemagick"), ("vips", "libvips"), ("cwebp", "cwebp")]
)
def test_a_messenger_copy_by_another_program(tmp_path, command, program):
    if not shutil.which(command):
        pytest.skip(f"needs {command}")
    (source := tmp_path / "a.jpg").write_bytes(encoded(scene(5, (1000, 750)), quality=93))
    copy, _ = programs.PROGRAMS[program](random.Random(1), source, tmp_path / "b", 0.4)
    assert judged(source.read_bytes(), copy.read_bytes()) == ("same", "a")


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_one_changed_character(format, scale):
    for seed in range(3):
        page, other = lookalikes.smallprint(random.Random(seed), None)
        original = encoded(page, "PNG")
        copies = [encoded(scaled(each, scale), format, quality=85) for each in (page, other)]
        assert judged(original, copies[1])[0] == "edited"
        if format != "WEBP" or scale == 1:
            assert judged(original, copies[0])[1] in ("a", "either")


def test_what_shrinking_could_hide_is_not_vouched_for():
    page = lookalikes.invoice(random.Random(0), None)[0]
    large = scene(3, (800, 600))
    for picture, scale, word in (page, 0.4, "character"), (large, 0.2, "quarter"):
        found = check(*(Subject(encoded(p, "PNG")) for p in (picture, scaled(picture, scale))))
        assert found.verdict == "edited" and word in found.reason


def test_equal_pixels_are_identical_however_they_are_stored():
    picture, exif = opened(), Image.Exif()
    exif[274] = 6
    png = encoded(picture, "PNG")
    for data in (
        encoded(picture.convert("RGBA"), "PNG"),
        encoded(picture, "TIFF"),
        encoded(picture, "WEBP", lossless=True, method=0),
        encoded(picture.rotate(90, expand=True), "PNG", exif=exif),
    ):
        assert judged(png, data) == ("identical", "either")
    assert judged(PHOTO, png) == ("identical", "a")


def test_a_copy_turned_upright_from_its_exif_original():
    exif = Image.Exif()
    exif[274] = 6
    original = encoded(scene(3), quality=92, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(original)))
    assert judged(original, encoded(scaled(upright, 0.6), quality=85)) == ("same", "a")


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_turns(mirrored, degrees):
    picture = ImageOps.mirror(opened()) if mirrored else opened()
    for edit, verdict in (lambda p: p, "turned"), (retouched, "edited"):
        data = encoded(edit(picture.rotate(degrees, expand=True)))
        assert judged(PHOTO, data, Transform(mirrored, degrees)) == (verdict, None)


def test_a_heic_is_the_source_of_its_heavier_export():
    original = heic(scene(3), quality=60)
    export = pillow_heif.open_heif(io.BytesIO(original)).to_pillow()
    assert judged(original, encoded(export, quality=95)) == ("same", "a")
    assert judged(PHOTO, heic(opened(), quality=90))[1] != "b"


def test_transparency_counts():
    def cut_out(margin):
        mask = Image.new("L", (400, 300))
        ImageDraw.Draw(mask).ellipse((margin, margin, 380, 280), 255)
        return Image.merge("RGBA", (*opened().split(), mask))

    original = encoded(cut_out(20), "PNG")
    assert judged(original, encoded(cut_out(24), "PNG"))[0] == "edited"
    assert judged(original, encoded(opened(), "PNG"))[0] == "edited"
    assert judged(
        original, encoded(scaled(cut_out(20), 0.5, Image.Resampling.BILINEAR), "PNG")
    ) == ("same", "a")


def test_drawings_that_share_no_strokes_are_different():
    def star(points, color="black", shift=0):
        picture = Image.new("RGBA", (400, 400))
        angles = np.arange(points + 1) * 9 * 2 * np.pi / points
        corners = 200 + shift + 190 * np.stack([np.sin(angles), np.cos(angles)], axis=1)
        ImageDraw.Draw(picture).line(corners.ravel().tolist(), color, 2)
        return encoded(picture.reduce(2), "PNG")

    assert judged(star(37), star(38))[0] == "different"
    assert judged(star(37), star(37, "red"))[0] == "edited"
    assert judged(star(37), star(37, shift=4))[0] == "edited"


def test_later_frames_count():
    def film(*seeds, **options):
        first, *rest = (scene(seed, (64, 48)) for seed in seeds)
        return encoded(first, "PNG", save_all=True, append_images=rest, **options)

    assert judged(film(1, 2), film(1, 2, compress_level=1)) == ("identical", "either")
    assert judged(film(1, 2), film(1, 3)) == ("unchecked", None)
    assert judged(film(1, 2), film(1, 2, 3)) == ("edited", None)
    assert judged(film(1, 2), film(1)) == ("edited", None)


def test_low_bits_count():
    deep = np.asarray(scene(3), np.uint16) * 257
    other = deep.copy()
    other[5, 5] ^= 1
    a, b = (cv2.imencode(".png", each[:, :, ::-1])[1].tobytes() for each in (deep, other))
    assert judged(a, b)[0] == "edited"
    assert judged(a, encoded(scene(3), "PNG")) == ("same", "a")


def test_an_srgb_profile_is_no_difference():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert judged(PHOTO, encoded(scene(3), quality=90, icc_profile=profile))[0] == "identical"


def test_odd_sizes_and_modes_never_raise():
    rng = random.Random(0)
    for _ in range(25):
        picture = scene(rng.randrange(9), (rng.randint(1, 130), rng.randint(1, 130)))
        size = [max(round(side * rng.choice([1, 0.7, 1.6])), 1) for side in picture.size[:1]]
        size.append(max(round(picture.height * size[0] / picture.width), 1))
        a, b = (
            encoded(each.convert(rng.choice(["L", "RGB"])), rng.choice(["JPEG", "PNG", "WEBP"]))
            for each in (picture, picture.resize(size))
        )
        assert check(Subject(a), Subject(b)) == check(Subject(b), Subject(a)).swapped()


def marks(picture, color):
    """Return the box of the pixels in about this color."""
    near = np.abs(np.asarray(picture, int) - color).max(axis=2) < 12
    return Image.fromarray(near).getbbox()


def test_the_picture_rings_the_change_and_outlines_a_crop():
    red, blue, gray = (255, 40, 90), (40, 200, 255), opened().convert("L").convert("RGB")
    photo = Subject(encoded(gray, quality=90))
    assert not marks(differences(photo, Subject(COPIES["half"](gray)), None), red)
    sheet = differences(photo, Subject(encoded(retouched(gray.copy()), quality=90)), None)
    left, top, right, bottom = marks(sheet.crop((0, 0, sheet.width // 2, sheet.height)), red)
    assert right - left < 60 > bottom - top and left < 12 + 207 * 450 / 400 < right
    crop = Subject(encoded(gray.crop((200, 0, 400, 150)), quality=90))
    box = marks(differences(photo, crop, (2.0, 0.0, -1.0, 0.0, 2.0, 0.0)), blue)
    assert np.allclose(box, (12 + 225, 34, 12 + 450, 34 + 169), atol=4)


def test_a_plain_edit_of_a_jpeg_is_found_without_decoding(monkeypatch):
    monkeypatch.setattr(Subject, "content", None)
    ImageDraw.Draw(marked := opened()).rectangle((90, 90, 130, 110), "gray")
    assert judged(PHOTO, encoded(marked, quality=90)) == ("edited", None)


@pytest.mark.parametrize("seed", range(4))
def test_clipping_of_pure_colors_is_no_plain_edit(seed):
    rng, picture = random.Random(seed), Image.new("RGB", (200, 120))
    draw, colors = ImageDraw.Draw(picture), ["red", "blue", "lime", "black", "white", "yellow"]
    for top in range(0, 120, 12):
        draw.rectangle((rng.randrange(200), top, 200, top + 12), rng.choice(colors))
        draw.text((0, top), "the quick brown fox 0123456789 jumps", rng.choice(colors))
    for _ in range(10):
        saves = [encoded(picture, quality=rng.randint(20, 100), subsampling=rng.randrange(3))]
        for least in 50, 15:
            options = {"quality": rng.randint(least, 100), "subsampling": rng.randrange(3)}
            saves.append(encoded(opened(saves[-1]), **options))
        first, *later = (Subject(data).jpeg().encoding for data in saves)
        assert not any(plainly_edited(first, each) for each in later)
