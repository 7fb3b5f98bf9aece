import numpy as np
import pytest
from scipy.spatial.distance import cdist

from qosdx.diagnosis.learners.clusters import Clusters
from qosdx.diagnosis.learners.search import Index


def assert_exact(records, queries, ks=(1, 9, 300)):
    index = Index(records, np.ones(records.shape[1]))
    for row, squared in zip(queries, cdist(queries, records, "sqeuclidean"), strict=True):
        for k in ks:
            found, distances = index.nearest(row, k)
            expected = np.flatnonzero(squared <= np.partition(squared, k - 1)[k - 1] * (1 + 1e-12))
            assert sorted(found) == expected.tolist()
            np.testing.assert_allclose(distances, np.sort(squared[expected]), rtol=1e-12)
    return index


def test_clustered_records_are_pruned_and_the_search_stays_exact():
    rng = np.random.default_rng(0)
    centres = rng.random((40, 60))
    records = centres[rng.integers(0, 40, 20_000)] + rng.normal(0, 0.01, (20_000, 60))
    between = (centres[:10] + centres[10:20]) / 2
    queries = np.vstack([records[:10], records[:10] + 0.01, between, 50 * centres[:3]])
    assert assert_exact(records, queries).prunes


def test_noise_falls_back_to_a_flat_scan():
    rng = np.random.default_rng(1)
    assert not assert_exact(rng.random((13_000, 60)), rng.random((20, 60))).prunes


def test_copied_records_are_all_found_as_ties():
    rng = np.random.default_rng(2)
    originals = rng.random((100, 40))
    queries = np.vstack([originals[:5], rng.random((5, 40))])
    assert assert_exact(np.tile(originals, (250, 1)), queries).prunes


@pytest.mark.parametrize("spacing", [1e-3, 1e-5, 1e-9])
def test_rounding_in_the_dot_product_form_cannot_reorder_near_neighbours(spacing):
    rng = np.random.default_rng(3)
    huddle = 1 + spacing * rng.random((400, 8))  # far from the origin, where |x|^2 - 2 q.x cancels
    assert_exact(np.vstack([rng.random((3000, 8)) / 100, huddle]), huddle[:30] + spacing / 7)


def test_a_query_too_far_for_float32_is_still_measured():
    index = Index(np.array([[0.0], [1.0]]), np.ones(1))
    assert index.nearest(np.array([1e60]), 1)[1][0] == pytest.approx(1e120)


@pytest.mark.parametrize("features", [1, 2, 8])
def test_no_record_within_reach_is_ever_pruned(features):
    rng = np.random.default_rng(features)
    points = rng.standard_t(3, (2000, features))
    clusters = Clusters(points)
    clusters._gap = 0  # reading through gaps would hide a wrong bound
    for query in rng.standard_t(3, (150, features)):
        distances = np.linalg.norm(points[clusters.order] - query, axis=1)
        reach = np.sort(distances)[rng.integers(200)]
        spans = clusters.within(clusters.distances(query), reach)
        kept = np.concatenate([distances[start:stop] for start, stop in spans])
        assert (kept <= reach).sum() == (distances <= reach).sum()
