import hashlib
import io
import os
import random
import subprocess
import sys

import pytest
from pictures import encoded, scene
from PIL import Image, ImageDraw, ImageOps

from haarpoon.dupes.collection import Member
from haarpoon.dupes.judge import judge
from haarpoon.dupes.redundancy import why_it_is_needed
from haarpoon.entries import Entry, Kind
from haarpoon.errors import PictureError
from haarpoon.matching.matcher import IN_PLACE, Hit

ORIGINAL = encoded(scene(1), quality=92)


def opened(data):
    return Image.open(io.BytesIO(data))


def resized(data, scale, **options):
    picture = opened(data)
    return encoded(picture.resize([round(side * scale) for side in picture.size]), **options)


def marked(data, at=100):
    picture = opened(data)
    ImageDraw.Draw(picture).ellipse((at, 100, at + 20, 120), outline="red", width=2)
    return encoded(picture, quality=92)


def captioned(data, caption=b"at the lake"):
    return data[:2] + b"\xff\xfe" + (len(caption) + 2).to_bytes(2) + caption + data[2:]


class Folder:
    """Real files, all of whose signatures match in place."""

    def __init__(self, path):
        self.path, self.entries, self.cache, self.reads, self.apart = path, [], {}, 0, set()

    def add(self, name, data, kind=Kind.FILE, modified=0):
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        if kind == Kind.FILE and not path.exists():
            path.write_bytes(data)
        digest = hashlib.sha256(data).digest()
        self.entries.append(Entry(str(path), kind, digest, *opened(data).size, len(data), modified))

    def fill(self, **files):
        for name, data in files.items():
            self.add(name, data)
        return self

    def star(self, pose=IN_PLACE):
        contents = {}
        for entry in sorted(self.entries, key=lambda entry: -entry.width):
            contents.setdefault(entry.digest, []).append(entry)
        return [Member(entries, Hit(0, 0.9, True, pose)) for entries in contents.values()]

    def judged(self, **options):
        """Return {keeper: {copy: (verdict, move)}} by name, and keep the groups."""
        self.groups = list(judge([self.star()], self, **options))
        return {
            self.name(group.keep): {self.name(c.key): (c.verdict, c.move) for c in group.copies}
            for group in self.groups
        }

    def name(self, key):
        return os.path.relpath(key, self.path)

    def read(self, entry):
        self.reads += 1
        if entry.kind != Kind.FILE:
            raise PictureError("its bytes are not kept")
        with open(entry.key, "rb") as file:
            return file.read()

    def inner_box(self, entry):
        return None

    def relate(self, stored, query):
        apart = frozenset((self.name(stored.key), self.name(query.key))) in self.apart
        return None if apart else Hit(0, 0.9, True, IN_PLACE)

    def recall(self, question):
        return self.cache.get(question)

    def remember(self, question, answer):
        self.cache[question] = answer


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_the_original_beats_its_upscale_its_resave_and_its_small_copy(folder):
    folder.fill(
        up=resized(ORIGINAL, 2, quality=90),
        again=encoded(opened(ORIGINAL), quality=98),
        small=resized(ORIGINAL, 0.5),
        zoriginal=ORIGINAL,
    )
    assert folder.judged() == {"zoriginal": dict.fromkeys(["up", "again", "small"], ("same", True))}
    assert "the original of" in folder.groups[0].reason


def test_copies_of_an_edit_form_their_own_group_and_a_second_run_moves_nothing(folder):
    edit = marked(ORIGINAL)
    folder.fill(a=ORIGINAL, edit=edit, edit2=edit, small=resized(edit, 0.5))
    assert folder.judged() == {
        "a": {"edit": ("edited", False)},
        "edit": {"edit2": ("identical", True), "small": ("same", True)},
    }
    del folder.entries[2:]
    assert folder.judged() == {"a": {"edit": ("edited", False)}}


def test_richer_metadata_wins_and_a_copy_with_its_own_caption_stays(folder):
    folder.fill(a=ORIGINAL, b=captioned(ORIGINAL), c=captioned(resized(ORIGINAL, 0.5), b"other"))
    assert folder.judged() == {"b": {"a": ("identical", True), "c": ("same", False)}}
    assert "caption" in folder.groups[0].copies[1].reason


def test_a_protected_small_copy_is_kept_but_replaces_no_original(folder):
    small = resized(ORIGINAL, 0.5)
    folder.fill(a=ORIGINAL, b=small, safe=small, safe2=small)
    found = folder.judged(protected=lambda entry: "safe" in folder.name(entry.key))
    assert found == {
        "safe": {"a": ("same", False), "b": ("identical", True), "safe2": ("identical", False)}
    }
    assert folder.groups[0].reason == "protected"


def test_links_count_as_their_file_and_are_never_kept(folder):
    folder.fill(photo=ORIGINAL)
    os.link(folder.path / "photo", folder.path / "photo-hard")
    os.symlink(folder.path / "photo", folder.path / "a")
    folder.fill(**{"photo-hard": ORIGINAL, "a": ORIGINAL})
    assert folder.judged() == {}
    assert folder.fill(b=ORIGINAL).judged() == {"photo": {"b": ("identical", True)}}


@pytest.mark.parametrize(
    "cut", [ORIGINAL[:-2], ORIGINAL[:-4000] + b"\xff\xd9"], ids=["end", "rows"]
)
def test_a_damaged_file_is_never_kept(folder, cut):
    folder.fill(a=cut, small=resized(ORIGINAL, 0.5))
    found = folder.judged()
    assert list(found) == ["small"] and not found["small"]["a"][1]
    assert folder.groups[0].reason == "not damaged"


PROGRESSIVE = encoded(scene(1), quality=92, progressive=True)


@pytest.mark.parametrize(
    ("damaged", "intact"),
    [
        (PROGRESSIVE[:-3000] + b"\xff\xd9", resized(PROGRESSIVE, 0.5)),
        (ORIGINAL[:-2] + b"junk" * 10 + b"\xff\xd9", ORIGINAL),
    ],
    ids=["reduction", "same pixels"],
)
def test_damage_that_leaves_no_gray_rows_counts_too(folder, damaged, intact):
    assert why_it_is_needed(keeper=damaged, copy=intact)
    folder.fill(a=damaged, intact=intact)
    assert list(folder.judged()) == ["intact"]


@pytest.mark.parametrize(
    ("other", "modified", "reason"),
    [
        ("a.jpg", 5, "oldest"),
        ("a (1).jpg", 0, "not named like a copy"),
        ("a-longer-name.jpg", 0, "shortest name"),
        ("zzzzzzzz.jpg", 0, "first by name"),
        ("Photos.photoslibrary/a.jpg", -5, "not in another program's library"),
    ],
)
def test_ties(folder, other, modified, reason):
    folder.add(other, ORIGINAL, modified=modified)
    folder.add("the-kept.jpg", ORIGINAL)
    assert list(folder.judged()) == ["the-kept.jpg"]
    assert folder.groups[0].reason == reason and folder.reads == 0


def test_of_equal_files_the_one_with_a_sidecar_is_kept(folder):
    folder.fill(**{"a.jpg": ORIGINAL, "b.jpg": ORIGINAL})
    (folder.path / "b.xmp").write_text("edits")
    assert folder.judged() == {"b.jpg": {"a.jpg": ("identical", True)}}


def test_an_added_picture_replaces_no_file(folder):
    folder.add("a", ORIGINAL, Kind.ADDED)
    folder.fill(b=resized(ORIGINAL, 0.5))
    assert folder.judged() == {"b": {"a": ("unchecked", False)}}


def test_what_does_not_match_the_keeper_gets_another_group(folder):
    folder.fill(up=resized(ORIGINAL, 2), a=ORIGINAL, b=marked(ORIGINAL), c=marked(ORIGINAL, 200))
    folder.apart = {frozenset("ab"), frozenset("ac")}
    assert folder.judged() == {"a": {"up": ("same", True)}, "b": {"c": ("edited", False)}}


def test_a_fixed_keeper_lists_everything_and_moves_only_what_is_redundant(folder):
    edit = marked(ORIGINAL)
    up = resized(ORIGINAL, 2)
    folder.fill(z=up, twin=up, a=ORIGINAL, edit=edit, edit2=edit)
    stay = dict.fromkeys(["edit", "edit2"], ("edited", False))
    expected = {"twin": ("identical", True), "a": ("same", False), **stay}
    assert folder.judged(fixed_keeper=True) == {"z": expected}


def test_stripes_in_other_colors_are_no_copies(folder):
    def flag(*colors):
        picture = Image.new("RGB", (300, 200))
        for index, color in enumerate(colors):
            picture.paste(color, (100 * index, 0, 300, 200))
        return encoded(picture, "PNG")

    folder.fill(a=flag("green", "white", "red"), b=flag("blue", "white", "red"))
    assert folder.fill(c=flag("green", "white", "#f00010")).judged() == {
        "a": {"c": ("edited", False)}
    }


def test_quick_reads_nothing(folder):
    folder.fill(a=ORIGINAL, b=ORIGINAL, c=resized(ORIGINAL, 0.5))
    assert folder.judged(quick=True) == {"a": {"b": ("identical", True), "c": ("unchecked", False)}}
    assert folder.reads == 0 and "--quick" in folder.groups[0].copies[1].reason


def test_a_second_run_answers_from_the_cache(folder):
    folder.fill(a=ORIGINAL, b=marked(ORIGINAL), c=captioned(resized(ORIGINAL, 0.5)))
    folder.judged()
    first, folder.reads = folder.groups, 0
    folder.judged()
    assert folder.groups == first and folder.reads == 0


def test_importing_loads_neither_opencv_nor_numba():
    code = "import sys, haarpoon.dupes.judge; print({'cv2', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_signatures_settle_a_crop_but_never_equal_pixels(folder):
    half = (2.0, 0.0, -0.5, 0.0, 2.0, -0.5)
    crop = encoded(opened(ORIGINAL).crop((100, 75, 300, 225)))
    folder.fill(a=ORIGINAL, b=encoded(opened(ORIGINAL), "PNG"), c=crop)
    (group,) = judge([folder.star(half)], folder)
    assert [(copy.verdict, copy.region) for copy in group.copies] == [
        ("identical", (0, 0, 1, 1)),
        ("edited", (0.25, 0.25, 0.75, 0.75)),
    ]
    assert "part" in group.copies[1].reason


def test_a_mirrored_copy_is_turned(folder):
    folder.fill(a=ORIGINAL, b=encoded(ImageOps.mirror(opened(ORIGINAL))))
    folder.relate = lambda *_: Hit(0, 0.9, True, (-1.0, 0.0, 1.0, 0.0, 1.0, 0.0))
    (group,) = judge([folder.star(folder.relate().pose)], folder)
    assert [(copy.verdict, copy.move) for copy in group.copies] == [("turned", False)]


def test_a_crowd_takes_few_checks_and_any_order_or_workers_give_one_answer(folder):
    base = encoded(scene(2, (320, 160)), quality=92)
    for frame in range(40):
        folder.add(f"{frame:02}", data := marked(base, 7 * frame))
        if frame % 8 == 0:
            folder.add(f"{frame:02}-small", resized(data, 0.75, quality=90))
    found, first = folder.judged(workers=1), folder.groups
    moved = {(keep, key) for keep in found for key, (_, move) in found[keep].items() if move}
    assert moved == {(f"{frame:02}", f"{frame:02}-small") for frame in range(0, 40, 8)}
    assert sum(b"check" in question for question in folder.cache) < 5 * len(folder.entries)
    random.Random(0).shuffle(folder.entries)
    folder.cache.clear()
    folder.judged(workers=3)
    assert folder.groups == first


def test_the_rule_of_clean_holds_in_both_directions():
    small = resized(ORIGINAL, 0.5)
    assert why_it_is_needed(ORIGINAL, small) is None
    assert why_it_is_needed(small, ORIGINAL) == "it is the better file (most pixels)"
    assert why_it_is_needed(ORIGINAL, marked(ORIGINAL)) == "the pixels differ"
    assert "holds a caption" in why_it_is_needed(ORIGINAL, captioned(ORIGINAL))
    assert why_it_is_needed(ORIGINAL, b"no picture")
