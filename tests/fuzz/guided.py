"""`make fuzz`: runs each target under atheris, which steers by the coverage of our code.

`python -m tests.fuzz.guided NAME [FILE or libFuzzer options]` runs one, or replays a finding.
"""

import subprocess
import sys
from pathlib import Path

import atheris

from tests.fuzz.choices import Choices

SECONDS = 40
FINDINGS = Path(".tools/fuzz-findings")

with atheris.instrument_imports(include=["pii_gateway", "orchestrator", "gateway", "hub_core"]):
    from tests.fuzz.targets import TARGETS


def fuzz(name, *options):
    FINDINGS.mkdir(parents=True, exist_ok=True)
    bounds = [f"-max_total_time={SECONDS}", "-max_len=512", "-len_control=0", "-timeout=10"]
    output = [f"-artifact_prefix={FINDINGS}/{name}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, *bounds, *output, *options], lambda data: TARGETS[name](Choices(data)))
    atheris.Fuzz()


if sys.argv[1:]:
    fuzz(*sys.argv[1:])
else:
    command = [sys.executable, "-m", "tests.fuzz.guided"]
    failed = [name for name in TARGETS if subprocess.run([*command, name]).returncode]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
