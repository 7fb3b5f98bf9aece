import numpy as np
import pytest
from scipy.spatial.distance import cdist

from qosdx.diagnosis.learners.search import NeighbourIndex

pytestmark = pytest.mark.usefixtures("compiled")


def assert_exact(records, queries, ks=(1, 9, 300)):
    index = NeighbourIndex(records, np.ones(records.shape[1]))
    for row, squared in zip(queries, cdist(queries, records, "sqeuclidean"), strict=True):
        for k in ks:
            found, distances = index.nearest(row, k)
            expected = np.flatnonzero(squared <= np.partition(squared, k - 1)[k - 1] * (1 + 1e-12))
            assert sorted(found) == expected.tolist()
            np.testing.assert_allclose(distances, np.sort(squared[expected]), rtol=1e-12)


def test_the_search_is_exact_in_between_and_far_from_clusters():
    rng = np.random.default_rng(0)
    centres = rng.random((40, 60))
    records = centres[rng.integers(0, 40, 20_000)] + rng.normal(0, 0.01, (20_000, 60))
    between = (centres[:10] + centres[10:20]) / 2
    queries = np.vstack([records[:10], records[:10] + 0.01, between, 50 * centres[:3]])
    assert_exact(records, queries)


def test_the_search_is_exact_on_noise():
    rng = np.random.default_rng(1)
    assert_exact(rng.random((13_000, 60)), rng.random((20, 60)))


def test_copied_records_are_all_found_as_ties():
    rng = np.random.default_rng(2)
    originals = rng.random((100, 40))
    queries = np.vstack([originals[:5], rng.random((5, 40))])
    assert_exact(np.tile(originals, (250, 1)), queries)


@pytest.mark.parametrize("spacing", [1e-3, 1e-5, 1e-9])
def test_rounding_to_float32_cannot_reorder_near_neighbours(spacing):
    rng = np.random.default_rng(3)
    huddle = 1 + spacing * rng.random((400, 8))  # far from the origin, where float32 is coarse
    assert_exact(np.vstack([rng.random((3000, 8)) / 100, huddle]), huddle[:30] + spacing / 7)


def test_a_query_too_far_for_float32_is_still_measured():
    index = NeighbourIndex(np.array([[0.0], [1.0]]), np.ones(1))
    assert index.nearest(np.array([1e60]), 1)[1][0] == pytest.approx(1e120)


@pytest.mark.parametrize("features", [1, 2, 8])
@pytest.mark.parametrize("records", [1, 31, 32, 33, 65, 2000])
def test_no_leaf_that_holds_a_neighbour_is_passed_over(features, records):
    rng = np.random.default_rng(features)
    points, queries = rng.standard_t(3, (records, features)), rng.standard_t(3, (40, features))
    assert_exact(points, queries, ks={1, min(9, records), min(200, records)})


def test_the_screen_leaves_little_to_measure():
    rng = np.random.default_rng(4)
    index = NeighbourIndex(rng.random((5000, 20)), np.ones(20))
    assert max(len(index.candidates(row, 9)) for row in rng.random((50, 20))) <= 10
