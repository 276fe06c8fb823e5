import os
import subprocess
import sys

import pytest

SCORES = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # so that this process compiles it all
import numpy as np
from pictures import scene
from haarpoon.matching.recipes import Recipe
recipe = Recipe()
for seed in range(20):
    pair = scene(seed), scene(seed).rotate(3)
    first, second = (recipe.sign(np.asarray(each), partial=False)[0] for each in pair)
    print(first["copies"].tobytes().hex(), recipe.compare(first, second))
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_run_that_compiles_gives_the_answers_of_later_runs(tmp_path):
    changes = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", SCORES]
    first, later = (subprocess.check_output(command, env=os.environ | changes) for _ in range(2))
    assert b"is_copy=True" in first and first == later
