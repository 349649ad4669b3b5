import pytest

from tests.s3 import S3


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server
