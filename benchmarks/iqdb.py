"""Check the scores of `serve --iqdb` against its clients' thresholds, on 180 px thumbnails.

python -m benchmarks.iqdb EDITS    a folder that benchmarks/edits/ has written
"""

import argparse
import io
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import edits
from benchmarks.serving import Connection, request, serving, thumbnail

REENCODED = "jpeg", "webp", "shrink"
OWN_QUERIES = 500
THRESHOLDS = 92.2, 70.7, 50


def measure(folder, connection):
    """Return the scores of the right answers by kind of copy, and the best of the wrong ones."""

    def post(path, picture=None):
        status, body = connection.ask(request("POST", path, picture))
        assert status == 200, body
        return json.loads(body)

    def query(picture=None, more=""):
        return {hit["post_id"]: hit["score"] for hit in post(f"/query?limit=5{more}", picture)}

    scores, posts, hashes = defaultdict(list), {}, {}
    for number, path in enumerate(sorted(folder.glob("originals/*"))):
        posts[f"originals/{path.name}"] = number
        hashes[number] = post(f"/images/{number}", thumbnail(edits.load(path)))["hash"]
    for name, number in list(posts.items())[:OWN_QUERIES]:
        scores["its own hash"].append(query(more=f"&hash={hashes[number]}").get(number, 0))
        sent = Image.open(io.BytesIO(thumbnail(edits.load(folder / name))))
        again = thumbnail(sent, quality=30 + number % 50)
        scores["thumbnail saved again"].append(query(again).get(number, 0))
    for row in edits.read_rows(folder / "truth.jsonl"):
        found = query(thumbnail(edits.load(folder / row["query"])))
        if row["original"]:
            kind = "re-encoded" if row["edit"] in REENCODED else row["group"]
            scores[kind].append(found.get(posts[row["original"]], 0))
            scores[f"  {row['edit']}"].append(scores[kind][-1])
        else:
            scores["unrelated, best score"].append(max(found.values()))
    usual, longest = np.percentile(list(map(len, hashes.values())), (50, 100))
    print(f"{len(posts):,} posts; hashes of {usual:.0f} characters, {longest:.0f} at most")
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edits", type=Path)
    folder = parser.parse_args().edits
    with (
        tempfile.TemporaryDirectory() as index,
        serving(index) as (_, port),
        Connection(port) as connection,
    ):
        scores = measure(folder, connection)
    print(f"{'':24}queries  least median  most", *(f"{f'≥{least}':>7}" for least in THRESHOLDS))
    for kind, found in scores.items():
        spread = (f"{score:6.1f}" for score in np.percentile(found, (0, 50, 100)))
        shares = (f"{np.mean(np.array(found) >= least):7.1%}" for least in THRESHOLDS)
        print(f"{kind:24}{len(found):7}", *spread, *shares)


if __name__ == "__main__":
    main()
