import pytest

from pii_gateway.detection.build import build_detector


@pytest.fixture(scope="session")
def detector():
    return build_detector()
