import pytest

from graphworth.evaluation.search import FoldSearch


@pytest.fixture
def trained_trials(monkeypatch):
    """Each `Trial` that is trained rather than loaded from the store."""
    trials, save_trial = [], FoldSearch._save_trial

    def record_trial(self, key, trial, result):
        trials.append(trial)
        save_trial(self, key, trial, result)

    monkeypatch.setattr(FoldSearch, "_save_trial", record_trial)
    return trials
