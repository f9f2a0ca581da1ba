import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public studies, exports and gene sets; tests that need it skip
    without it.
    """
    if not os.environ.get("BMSLIT_DATA"):
        pytest.skip("BMSLIT_DATA is not set")
    return Path(os.environ["BMSLIT_DATA"])
