"""`python -m scripts.compile_contract`: rebuilds the registry's artifact with the pinned solc."""

import json
import subprocess
import sys
from pathlib import Path

from scripts.conformance_suite import FOLDER, PROGRAMS

SOURCE = Path(__file__).parent.parent / "gateway" / "trust" / "chain" / "ToolRegistry.sol"
_SETTINGS = {
    # Private chains often lack later opcodes.
    "evmVersion": "london",
    "optimizer": {"enabled": True, "runs": 200},
    # The hub compares deployed code, which a change to a comment must leave the same.
    "metadata": {"appendCBOR": False},
    "outputSelection": {"*": {"*": ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"]}},
}
_COMPILE = "process.stdout.write(require('solc').compile(fs.readFileSync(0, 'utf8')))"


def render_artifact() -> str:
    sources = {SOURCE.name: {"content": SOURCE.read_text("utf-8")}}
    request = json.dumps({"language": "Solidity", "sources": sources, "settings": _SETTINGS})
    # One small file compiles sooner than Node can optimise the compiler.
    command = [str(PROGRAMS / "node"), "--liftoff-only", "-e", _COMPILE]
    output = json.loads(subprocess.check_output(command, input=request.encode(), cwd=FOLDER))  # noqa: S603
    if errors := [e for e in output.get("errors", ()) if e["severity"] == "error"]:
        sys.exit("".join(error["formattedMessage"] for error in errors))
    compiled = output["contracts"][SOURCE.name][SOURCE.stem]
    codes = {kind: f"0x{code['object']}" for kind, code in compiled["evm"].items()}
    return json.dumps({"abi": compiled["abi"], **codes}, indent=2) + "\n"


if __name__ == "__main__":
    SOURCE.with_suffix(".json").write_text(render_artifact(), "utf-8", newline="\n")
