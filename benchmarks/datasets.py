"""The picture sets of the first paper's experiments. docs/papers.md says where to get them."""

import gzip
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.timing import parser_of

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


class Split(NamedTuple):
    pictures: list  # uint8 arrays, gray or RGB
    classes: np.ndarray

    def first(self, count):
        return Split(self.pictures[:count], self.classes[:count])


class Dataset(NamedTuple):
    name: str
    indexed: Split
    queries: Split


def parser(description, *, pictures):
    """Return the arguments that `load_all` takes."""
    found = parser_of(description, "data")
    found.add_argument("--pictures", type=int, default=pictures, help="the most to index")
    found.add_argument("--queries", type=int, default=1000, help="the most to ask")
    return found


def load_all(args):
    if args.pictures < 100 or args.queries < 1:
        raise SystemExit("too little to measure; pass at least 100 pictures and 1 query")
    return [
        Dataset(name, indexed.first(args.pictures), queries.first(args.queries))
        for name, indexed, queries in (load(args.data) for load in (mnist, fashion, apparel))
    ]


def mnist(data):
    return _idx_set("MNIST", Path(data) / "mnist")


def fashion(data):
    own = Path(data) / "fashion-mnist"
    return _idx_set("Fashion-MNIST", own if own.is_dir() else DEBIAN_FASHION)


def apparel(data):
    """`train` is indexed, and both other folders ask."""
    with zipfile.ZipFile(_present(Path(data) / "apparel.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jpg"))

        def split(*folders):
            chosen = [name for name in names if name.split("/")[-3] in folders]
            pictures = [_small_photo(archive.read(name)) for name in chosen]
            return Split(pictures, np.array([name.split("/")[-2] for name in chosen]))

        return Dataset("Apparel", split("train"), split("test", "validation"))


def _small_photo(content):
    picture = Image.open(io.BytesIO(content)).convert("RGB")
    picture.thumbnail((96, 96))
    return np.asarray(picture)


def _idx_set(name, folder):
    def split(prefix):
        pictures = _read_idx(folder / f"{prefix}-images-idx3-ubyte.gz")
        return Split(list(pictures), _read_idx(folder / f"{prefix}-labels-idx1-ubyte.gz"))

    return Dataset(name, split("train"), split("t10k"))


def _read_idx(path):
    content = gzip.decompress(_present(path).read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _present(path):
    if not path.is_file():
        raise SystemExit(f"{path} is missing; docs/papers.md says where to get it")
    return path
