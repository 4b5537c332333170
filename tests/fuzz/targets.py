from tests.fuzz.streams import broken_chunks, call_assembly, event_reading
from tests.fuzz.texts import folding, mask_reading, token_splitting

TARGETS = {
    target.__name__: target
    for target in (
        folding,
        token_splitting,
        mask_reading,
        call_assembly,
        broken_chunks,
        event_reading,
    )
}
