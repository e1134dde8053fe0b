"""The error for a confidence ball's metric that is not positive definite."""

from types import SimpleNamespace

import pytest

from minimaxlab.projection.gram_free import _factorize_metric


def test_indefinite_metric_error_gives_minimum_eigenvalue_of_symmetric_part():
    metric = [[1, 6], [2, 1]]  # its symmetric part has the eigenvalues −3 and 5
    with pytest.raises(ValueError, match=r"got a minimum eigenvalue of -3$"):
        _factorize_metric(metric, SimpleNamespace(size=2))
