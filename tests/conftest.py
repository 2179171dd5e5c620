"""Tests keep their compiled code apart from the user's, unless a cache folder is named."""

import os
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_code_cache():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or folder)
        yield
