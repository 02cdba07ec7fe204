import pytest


@pytest.fixture(autouse=True)
def default_workers(every_core):
    """The runner's promises must hold while several workers run at once."""
