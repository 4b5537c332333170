from hub_core.tokens import TokenGrammar
from orchestrator.turn import events
from orchestrator.turn.mask_events import MaskEvents
from pii_gateway.vault.entries import Entry, Origin, Sighting
from tests.support.by_hand import by_hand

TOKENS = [f"PHONE_{n:08o}".replace("0", "a").replace("1", "b") for n in range(80)]


def held(tokens):
    return {token: Entry(token, {Origin.USER: Sighting("01023456789")}) for token in tokens}


def test_a_large_conversation_sends_each_mask_once_and_only_before_its_token():
    sent = []
    masks = MaskEvents(TokenGrammar(), sent.append)
    typed, streamed, called = TOKENS[0], TOKENS[1], TOKENS[-1]
    masks.learn(held(TOKENS[20:]))
    masks.learn(held(TOKENS[:60]), typed)
    for text in (f"{typed} {streamed[:9]}", streamed[9:], f" {streamed}"):
        masks.emit(by_hand(events.Delta, text=text))
    masks.emit(by_hand(events.ToolCalled, id="1", name="look", arguments={"to": called}))
    assert [[*one.root] if one.event == "masks" else one.event for one in sent] == [
        *([typed], "delta", [streamed], "delta", "delta", [called], "tool_call")
    ]


def test_a_small_conversation_sends_all_masks_at_once():
    sent = []
    MaskEvents(TokenGrammar(), sent.append).learn(held(TOKENS[:3]))
    assert [[*one.root] for one in sent] == [TOKENS[:3]]
