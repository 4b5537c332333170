import pytest

from tests.support.scripted_model import ScriptedProvider


@pytest.fixture
def provider():
    scripted = ScriptedProvider()
    yield scripted
    scripted.close()


@pytest.fixture
async def connect(provider):
    """Makes a real adapter that talks to the scripted provider."""
    from orchestrator.model.config import ModelConfig
    from orchestrator.model.llm import Llm

    made = []

    def make(name="openrouter/test/scripted", **options):
        made.append(Llm(ModelConfig(name, **{"base_url": provider.url} | options)))
        return made[-1]

    yield make
    for model in made:
        await model.aclose()
