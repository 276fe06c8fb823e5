import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from haarpoon import paper2
from haarpoon.errors import InputError
from haarpoon.paper2 import GCL, L1, L2, ChiSquared, LikelihoodRatioDistance, SymmetricKL


def plain_kl(x, y):
    p, q = ((v + 1) / (v + 1).sum(-1, keepdims=True) for v in (x, y))
    return ((p - q) * np.log(p / q)).sum(-1)


def plain_gcl(beta):
    return lambda x, y: np.sqrt(2.5 * np.log1p(abs(x - y) / beta).sum(-1))


TWINS = {
    L2(): lambda x, y: np.linalg.norm(x - y, axis=-1),
    L1(): lambda x, y: abs(x - y).sum(-1),
    SymmetricKL(): plain_kl,
    ChiSquared(): lambda x, y: ((x - y) ** 2 / np.where(x + y, x + y, 1)).sum(-1) / 2,
    # Small β overflows the products, and large β tests their precision.
    **{GCL(1.5, beta): plain_gcl(beta) for beta in (1e-30, 1e-3, 1, 24, 1e9)},
}


@pytest.mark.parametrize("metric", TWINS, ids=repr)
@given(
    seed=st.integers(0, 2**32),
    length=st.sampled_from([1, 2, 15, 128, 255, 257, 1001]),
    dtype=st.sampled_from([np.uint8, np.float32, np.float64]),
    k=st.integers(1, 5),
)
def test_every_form_agrees_with_numpy(metric, seed, length, dtype, k):
    rng = np.random.default_rng(seed)
    x, y = ((256 * rng.random((n, length)) ** 4).astype(dtype) for n in (5, rng.integers(5, 300)))
    expected = TWINS[metric](x.astype(float)[:, None], y.astype(float))
    matrix = metric.matrix(x, y)
    np.testing.assert_allclose(matrix, expected, rtol=2e-4, atol=1e-9)
    np.testing.assert_allclose(metric.paired(x, y[:5]), matrix.diagonal(), rtol=1e-6)
    distances, rows = metric.nearest(x, y, k=k)
    np.testing.assert_allclose(distances, np.sort(matrix)[:, :k], rtol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(matrix, rows, 1), distances, rtol=1e-6)


@pytest.mark.parametrize("metric", TWINS, ids=repr)
def test_ties_go_to_the_lower_row(metric):
    y = np.tile(np.uint8([[9, 0, 3], [1, 2, 3]]), (100, 1))
    assert metric.nearest([1, 2, 3], y, k=3).rows.tolist() == [[1, 3, 5]]


def test_reference_values():
    x, y = np.uint8([0, 10, 255]), np.uint8([4, 10, 3])
    found = L2()(x, y) ** 2, L1()(x, y), SymmetricKL()(x, y), ChiSquared()(x, y)
    assert found == pytest.approx((63520, 256, 3.53724, 125.06977), abs=2e-5)
    assert GCL(1.5, 4)(x, y) ** 2 == pytest.approx(12.13008, abs=1e-5)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_extreme_float32_values_keep_their_distance(size):
    assert L2()(np.float32([3, 0]) * size, np.float32([0, 4]) * size) / size == pytest.approx(5)


def test_a_large_offset_does_not_hide_the_nearest():
    y = np.random.default_rng(0).random((200, 8)) + 1e9
    assert GCL(1, 0.1).nearest(y[::-1], y).rows[:, 0].tolist() == list(range(200))[::-1]


def test_no_queries_give_no_rows():
    assert L1().nearest(np.empty((0, 3)), np.eye(3), k=2).rows.shape == (0, 2)


def test_gcl_is_a_metric_for_scipy_and_scikit_learn():
    gcl, rows = GCL(2, 0.5), np.random.default_rng(0).normal(size=(60, 5))
    np.testing.assert_allclose(cdist(rows[:9], rows, gcl), gcl.matrix(rows[:9], rows))
    tree = NearestNeighbors(n_neighbors=3, metric=gcl, algorithm="ball_tree", leaf_size=4)
    assert (tree.fit(rows).kneighbors(rows)[1] == gcl.nearest(rows, rows, k=3).rows).all()


NOISE_MODELS = {
    "gcl": lambda t: 2.5 * np.log(abs(t) + 4),
    "laplace": np.abs,
    "capped": lambda t: np.minimum(abs(t), 2),
    "asymmetric": lambda t: np.where(t > 0, np.sqrt(abs(t)), 3 * np.log1p(abs(t))) + 7,
}


@pytest.mark.parametrize("name", NOISE_MODELS)
@given(seed=st.integers(0, 2**32))
def test_the_theorem_gives_a_metric_and_the_likelihood_ratio(name, seed):
    f = NOISE_MODELS[name]
    distance = LikelihoodRatioDistance(f)
    points = np.random.default_rng(seed).standard_cauchy((3, 2))
    for d in distance, distance.squared:
        for x, y, z in itertools.permutations(points):
            assert d(x, x) == 0 < d(x, y) == d(y, x) <= d(x, z) + d(z, y) + 1e-12
    x, y = points[0]
    centers = np.concatenate([np.linspace(x, y, 501), np.linspace(-50, 50, 501)])
    brute = (f(x - centers) + f(y - centers)).min() - 2 * f(np.zeros(1))[0]
    assert distance.g(x - y) == pytest.approx(brute)


def test_gcl_is_the_theorem_applied_to_its_density():
    gcl, (x, y) = GCL(1.5, 4), np.random.default_rng(0).normal(0, 9, (2, 7, 30))
    built = LikelihoodRatioDistance(lambda t: -gcl.log_density(t))
    np.testing.assert_allclose(built(x[:, None], y), gcl.matrix(x, y), rtol=1e-6)


def test_cauchy_noise_breaks_the_triangle_inequality():
    centers = np.linspace(0, 1, 2001)
    far, near = ((np.log1p(centers**2) + np.log1p((y - centers) ** 2)).min() for y in (1, 0.5))
    assert (far, 2 * near) == pytest.approx((0.44629, 0.24250), abs=1e-5)
    with pytest.raises(InputError, match="triangle inequality"):
        LikelihoodRatioDistance(lambda t: np.log1p(t**2))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: GCL(1, 0), "beta is 0"),
        (lambda: GCL(-1, 1), "alpha is -1"),
        (lambda: GCL(1, np.nan), "beta is nan"),
        (lambda: GCL(1, 1).density([np.nan]), "NaN"),
        (lambda: L2()([1, np.nan], [1, 2]), "NaN"),
        (lambda: L2()([1, 2], [1, -np.inf]), "infinity"),
        (lambda: L2()([1, 2], [1, 2, 3]), "columns"),
        (lambda: L2()(np.eye(2), np.eye(2)), "two vectors"),
        (lambda: L2()(["a"], [1]), "real numbers"),
        (lambda: L2().matrix([[1], [1, 2]], [1]), "unequal length"),
        (lambda: L1().matrix(np.ones((2, 2, 2)), [1, 2]), "shape"),
        (lambda: L1().paired(np.eye(2), [1, 2]), "one y for each x"),
        (lambda: L1().nearest([1], [1], k=2), "k is 2"),
        (lambda: L1().nearest([1], [1], k=0), "k is 0"),
        (lambda: ChiSquared()([1], [-1]), "negative"),
        (lambda: SymmetricKL()([-1], [1]), "negative"),
        (lambda: LikelihoodRatioDistance(lambda t: np.maximum(t, 0)), "both sides"),
        (lambda: LikelihoodRatioDistance(np.square), "convex"),
        (lambda: LikelihoodRatioDistance(np.abs)([1, 2], [1]), "shapes"),
        (lambda: paper2.normalize([1], "l1"), "thres"),
        (lambda: paper2.average_precision([1, 2], [0, 0]), "at least once"),
        (lambda: paper2.average_precision([1, 2], [1]), "shapes"),
        (lambda: paper2.false_positive_rate([1, 2], [1, 1]), "every pair"),
        (lambda: paper2.fit_gcl([1, 2, 3], [0, 0, 0]), "too little"),
        (lambda: paper2.fit_gcl(np.ones(99), np.ones(99)), "too little"),
        (lambda: paper2.fit_gcl(np.arange(99) / 2, np.ones(99), binned=True), "whole numbers"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
