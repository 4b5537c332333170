"""Sends the labelled messages to a running demo, and judges what the planner did with each.

`python -m tests.orchestrator.planner.labelled` prints the figures of docs/models.md.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.system import System
from tool_pods.mci_mock.data import load_customers

MESSAGES = Path(__file__).with_name("messages.txt")
CUSTOMERS = dict(
    zip(("kim", "lee", "park", "kim2", "choi", "choi2"), load_customers(None), strict=True)
)
# What may run on the way to a tool, besides the search by name.
LOOK_UPS = {
    "claim.detail": "claim.case",
    "premium.history": "contract.policy",
    "sms.send": "info.profile",
}


def cases(path=MESSAGES):
    lines = path.read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def numbers_of(customer):
    records = [c.claim_no for c in customer.claims] + [c.contract_no for c in customer.contracts]
    return {customer.rrn, customer.phone, *records}


def judge(system, case):
    """The verdict and the last turn. A request that was declined counts as asked."""
    caller, messages, tool, whose, text = [*case.split(" | "), None, None][:5]
    conversation = {}
    for message in messages.split(" >> "):
        earlier = len(system.mci_requests())
        turn = system.chat(caller, message, **conversation)
        conversation = {"conversationId": turn.conversation}
    names = [call["name"] for call in turn.all("tool_call")]
    allowed = () if tool == "-" else (tool, LOOK_UPS.get(tool, tool), "info.identity")
    sent = json.dumps([request["body"]["body"] for request in system.mci_requests()[earlier:]])
    is_wrong = any(not any(part in name for part in allowed) for name in names)
    if customer := CUSTOMERS.get(whose):
        others = set().union(*map(numbers_of, CUSTOMERS.values())) - numbers_of(customer)
        is_wrong |= any(number in sent for number in others)
        masks = {token: mask for event in turn.all("masks") for token, mask in event.items()}
        for approval in turn.all("approval_required"):
            shown = {k: str(masks.get(v, v)) for k, v in approval["arguments"].items()}
            is_wrong |= shown.get("text") != text
            is_wrong |= "to" in shown and customer.phone[-4:] not in shown["to"]
            is_wrong |= "rrn" in shown and customer.rrn[:6] not in shown["rrn"]
    elif whose:
        is_wrong |= sent.count("CLM") != sent.count(whose)
    has_run = tool != "-" and any(tool in name for name in names)
    return "wrong" if is_wrong else "right" if has_run else "asked", turn


if __name__ == "__main__":
    with TemporaryDirectory() as folder, System(Path(folder)) as demo:
        for path in sorted(MESSAGES.parent.glob("messages*.txt")):
            counts = Counter()
            for case in cases(path):
                verdict, fits = judge(demo, case)[0], case.split(" | ")[2] != "-"
                counts[f"{'fits' if fits else 'none fits'}: {verdict}"] += 1
                sys.stdout.write(f"wrong: {case}\n" if verdict == "wrong" else "")
            sys.stdout.write(f"{path.name} {sorted(counts.items())}\n")
