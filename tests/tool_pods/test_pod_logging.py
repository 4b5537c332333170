"""Whatever a pod's author logs or prints, no value comes out."""

import json
import re
import subprocess
import sys

CARELESS = """
import logging, sys, threading, traceback, warnings
import structlog
from tool_pods.sdk import LegacyDto, PersonName, get_logger
from tool_pods.sdk.pod_logging import pod_logging

class Row(LegacyDto):
    name: PersonName
    memo: str

name, rrn = sys.argv[1:]
log, early = get_logger("lab"), logging.getLogger("early")
early.addHandler(logging.StreamHandler())

def crash():
    raise ValueError(rrn)

row = Row(name=name, memo=rrn)
print(f"{row} {row!r} {row.name} {[row.name]} {row.model_dump()['name']}")
try:
    Row(name=int(rrn), memo=[name])
except ValueError:
    traceback.print_exc()
with pod_logging("DEBUG"):
    log.info("rows read", count=3, who=name, number=int(rrn), row=row, many=[rrn])
    log.info(f"found {name}")
    log.info("found %s", name)
    log.bind(who=name).warning("bound", **{name: 1})
    structlog.get_logger().error(name)
    with structlog.contextvars.bound_contextvars(who=name):
        log.info("in context", trace_id=rrn)
    with structlog.contextvars.bound_contextvars(trace_id="Ab" * 16):
        log.info("traced")
    early.error("found %s", name, extra={"who": name})
    logging.getLogger("axhub.lab").info(name)
    print(name)
    sys.stderr.write(rrn)
    sys.stdout.buffer.write(rrn.encode())
    warnings.warn(name)
    try:
        crash()
    except ValueError as error:
        log.exception("it crashed")
        log.error("again", exc_info=error, error=error)
        early.exception(name)
        traceback.print_exc()
    thread = threading.Thread(target=crash)
    thread.start()
    thread.join()
"""


def test_a_careless_author_leaks_nothing():
    command = [sys.executable, "-X", "utf8", "-c", CARELESS, "김서연", "9003152234567"]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert ran.returncode == 0, ran.stderr
    assert not re.search(r"김서연|\\uae40|9003152234567", ran.stdout + ran.stderr)

    lines = [json.loads(line) for line in ran.stderr.splitlines() if line.startswith("{")]
    by_event = {line["event"]: line for line in lines}
    assert (by_event["rows read"]["count"], by_event["rows read"]["who"]) == (3, "<withheld>")
    assert by_event["it crashed"]["exception"][0]["type"] == "ValueError"
    assert by_event["traced"]["trace_id"] == "Ab" * 16
    assert "printed text is withheld" in by_event
