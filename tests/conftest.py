"""What every test needs of its process."""

import os
import signal
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_code_cache():
    """Compiled code is kept apart from the user's, unless a cache folder is named."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or folder)
        yield


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
