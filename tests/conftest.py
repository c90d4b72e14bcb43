import pytest
from builders import SHARED_DATA

pytest.register_assert_rewrite("oracles.agreement")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return SHARED_DATA
