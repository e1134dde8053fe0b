"""When a chapter's replications report their progress."""

import pytest

from minimaxlab import evidence as ev
from minimaxlab.evidence import replications


@pytest.mark.parametrize(("effort", "expected_labels"), [(1, []), (1.5, ["draw_uniform"])])
def test_progress_is_tracked_only_above_the_default_effort(monkeypatch, effort, expected_labels):
    labels = []

    def record_label(batches, total, label):
        labels.append(label)
        return batches

    def draw_uniform(rng, size):
        return rng.random(size)

    monkeypatch.setattr(replications, "track_progress", record_label)
    ev.Chapter({"effort": effort}, source="Lemma 0").replicate(draw_uniform, 10)
    assert labels == expected_labels
