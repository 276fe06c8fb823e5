"""Two nearest neighbors among 2,000 x 2,000 SIFT descriptors, beside OpenCV and FAISS.

python -m benchmarks.neighbors DATA

DATA/oxford/graf holds the two pictures. Times are the best of 9 interleaved rounds, on one thread.
"""

import cv2
import faiss
import numpy as np

from benchmarks.timing import cpu_of, parser_of, print_table
from haarpoon import paper2
from haarpoon.distances.protocols.files import read_gray

COUNT = 2000
TARGET = 2.0
PEER = "OpenCV BFMatcher, L2"


def main() -> None:
    scene = parser_of(__doc__, "data").parse_args().data / "oxford" / "graf"
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    sift = cv2.SIFT.create(COUNT, contrastThreshold=0.01)
    x, y = (
        sift.detectAndCompute(read_gray(scene / f"img{k}.png"), None)[1][:COUNT] for k in (1, 2)
    )
    x8, y8, gcl = x.astype(np.uint8), y.astype(np.uint8), paper2.GCL(2, 24)
    contenders = {
        PEER: lambda: cv2.BFMatcher(cv2.NORM_L2).knnMatch(x, y, 2),
        "FAISS, L2": lambda: faiss.knn(x, y, 2),
        "GCL, float32": lambda: gcl.nearest(x, y, k=2),
        "GCL, uint8": lambda: gcl.nearest(x8, y8, k=2),
        "L2": lambda: paper2.L2().nearest(x, y, k=2),
        "L1": lambda: paper2.L1().nearest(x, y, k=2),
        "χ²": lambda: paper2.ChiSquared().nearest(x, y, k=2),
        "Symmetric KL": lambda: paper2.SymmetricKL().nearest(x, y, k=2),
    }
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(9):
        for name, search in contenders.items():
            best[name] = min(best[name], cpu_of(search))
    rows = [[name, f"{1e3 * best[name]:.1f}", f"{best[PEER] / best[name]:.1f}x"] for name in best]
    print_table(f"{len(x)} x {len(y)} descriptors", ["Search", "ms", "Speed"], rows)
    met = best[PEER] >= TARGET * max(best["GCL, float32"], best["GCL, uint8"])
    print(f"\nGCL at least {TARGET:g}x BFMatcher's speed: {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
