from pathlib import Path

import pytest

pytest.register_assert_rewrite("fixtures.agreement")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real and published data sets, which are not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return folder
