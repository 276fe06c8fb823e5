"""DINOv2-small on a folder that benchmarks.partial or benchmarks.quality wrote, on one core.

    python -m venv dino && dino/bin/pip install torch transformers pillow numpy
    dino/bin/python -m benchmarks.dino OUT

A picture is resized whole to 224x224, and its embedding is the class token. Pictures are ranked
by cosine, and the threshold is the lowest that passes 0.1% of the unrelated queries.
"""

import time

import numpy as np
import torch
from transformers import AutoModel

from benchmarks import edits
from benchmarks.timing import parser_of

MODEL = "facebook/dinov2-small"
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
BATCH = 8


@torch.inference_mode()
def embed(model, paths):
    vectors = []
    for start in range(0, len(paths), BATCH):
        pictures = [edits.load(path).resize((224, 224)) for path in paths[start : start + BATCH]]
        pixels = (np.float32(pictures) / 255 - MEAN) / DEVIATION
        vectors.append(model(torch.from_numpy(pixels).permute(0, 3, 1, 2)).pooler_output)
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


def main(out):
    torch.set_num_threads(1)
    model = AutoModel.from_pretrained(MODEL).eval()
    truth, originals = edits.read_rows(out / "truth.jsonl"), sorted((out / "originals").iterdir())
    asked = embed(model, [out / row["query"] for row in truth])
    start = time.process_time()
    stored = embed(model, originals)
    each = (time.process_time() - start) / len(originals)
    answers = [
        {
            "query": row["query"],
            "matches": [
                {"key": str(originals[k]), "score": float(cosines[k]), "is_copy": False}
                for k in np.argsort(-cosines)[:10]
            ],
        }
        for row, cosines in zip(truth, asked @ stored.T, strict=True)
    ]
    report = edits.score(truth, answers)
    for group in edits.GROUPS:
        print(f"{group}: {report.calibrated[group]:.1%} at cosine > {report.threshold:.3f}")
    print(f"indexing: {1e3 * each:.1f} ms of CPU a picture")


if __name__ == "__main__":
    main(parser_of(__doc__, "out").parse_args().out)
