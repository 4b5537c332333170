import pytest

from tests.support.redis_groups import Cluster, SentinelGroup


@pytest.fixture(scope="package")
def sentinel(tmp_path_factory):
    with SentinelGroup(tmp_path_factory.mktemp("sentinel")) as group:
        yield group


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as group:
        yield group
