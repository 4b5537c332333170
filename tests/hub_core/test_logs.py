import json
import logging

import pytest

from hub_core.logs import get_logger, masked_logging
from tests.support.streams import leaks

RRN = "850712-2345678"


def noisy():
    library = logging.getLogger("some.library")
    library.setLevel(logging.DEBUG)
    library.debug("body: %s", RRN)
    library.warning("bad value %s", RRN)
    try:
        int(RRN)
    except ValueError:
        library.exception("failed")
        get_logger("test").exception("failed", status=500)


@pytest.mark.parametrize("has_detector", [True, False])
def test_no_level_and_no_traceback_logs_a_value(capsys, detector, has_detector):
    with masked_logging("DEBUG", detector.redact if has_detector else None):
        noisy()
    output = capsys.readouterr().err
    warning, theirs, ours = map(json.loads, output.splitlines())
    assert not leaks(output, RRN)
    assert (warning["event"] == "bad value [RRN]") is has_detector
    assert theirs["exception"][0]["type"] == ours["exception"][0]["type"] == "ValueError"
    assert ours["status"] == 500


def test_a_masker_that_fails_loses_the_line_instead_of_leaking_it(capsys):
    with masked_logging("INFO", lambda text: str(int(text))):
        get_logger("test").info(RRN)
    output = capsys.readouterr().err
    assert "could not be masked" in output
    assert not leaks(output, RRN)
