import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortweave import graphs
from tests.helpers import sources_by_target


def test_edges_run_from_each_neighbor_and_are_not_symmetric():
    assert sources_by_target(graphs.knn([0, 1, 5], 2)) == [[0, 1], [0, 1], [1, 2]]


@given(
    points=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=40),
    k=st.integers(1, 12),
)
def test_it_matches_a_full_sort_among_ties_and_repeated_points(points, k):
    def nearest(node):
        distances = np.square(np.subtract(points, points[node])).sum(1)
        return sorted(sorted(range(len(points)), key=lambda j: (j != node, distances[j], j))[:k])

    assert sources_by_target(graphs.knn(points, k)) == list(map(nearest, range(len(points))))


def test_bad_input():
    with pytest.raises(ValueError, match=r"found nan at index \(1, 0\)"):
        graphs.knn([[0.0], [np.nan]], 1)
    with pytest.raises(ValueError, match="k must be at least 1; found 0"):
        graphs.knn([0, 1], 0)
