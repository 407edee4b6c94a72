import os
from pathlib import Path

import pytest
from hypothesis import settings

from ranet_plugin.models.weights import download

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real video, cubes, spectra and published results."""
    if "RANET_TEST_DATA" not in os.environ:
        pytest.skip("RANET_TEST_DATA is not set")
    return Path(os.environ["RANET_TEST_DATA"])


@pytest.fixture(autouse=True)
def no_drive(monkeypatch):
    """No test has a way to Google Drive."""

    def refuse(*_, **__):
        pytest.fail("a test tried to download weights")

    monkeypatch.setattr(download, "FILE_URL", "")
    monkeypatch.setattr(download.gdown, "download_folder", refuse)


@pytest.fixture
def fake_model(monkeypatch):
    """Make the default model the cheap one of fakes.py, in this process and those it starts."""
    import sys

    import fakes

    monkeypatch.setitem(sys.modules, "ranet_plugin.models.sam2", fakes)
    monkeypatch.setenv("PYTHONPATH", fakes.environment()["PYTHONPATH"])
