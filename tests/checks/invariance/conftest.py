import pytest


@pytest.fixture(autouse=True)
def sound_models(monkeypatch):
    """Checking each model against its own draws takes seconds. test_calibrate.py covers that."""
    monkeypatch.setattr(
        "checks.distributions.model_consistency.fault_of_model", lambda model, rng: None
    )
