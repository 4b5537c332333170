"""The models and the turn loop, with the routes of each chat protocol."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from fastapi import APIRouter

from axhub.ops.reload.subjects import PromptsFolder
from axhub.ops.telemetry import MeasuredModel, Metrics
from axhub.settings import Settings
from axhub.wiring.gateway import GatewayParts
from axhub.wiring.parts import Parts
from gateway.api.approvals import reveal_routes
from gateway.approvals.confirm import Confirmations
from gateway.approvals.reveal import Reveals
from gateway.approvals.service import ApprovalService
from gateway.auth.authenticator import Authenticator
from gateway.policy.switches import Target
from hub_core.tasks import Tasks
from hub_core.trace import new_id
from hub_core.web.middleware import LargeBodies
from orchestrator.api.ag_ui.routes import AgUiChat, ag_ui_routes
from orchestrator.api.attachments import Uploads, attachment_routes
from orchestrator.api.chat import chat_routes
from orchestrator.api.conversation_views import ConversationReader
from orchestrator.api.conversations import conversation_routes, tokenize_routes, usage_routes
from orchestrator.api.openai.reply_index import ReplyIndex
from orchestrator.api.openai.responses.routes import responses_routes
from orchestrator.api.openai.routes import openai_routes
from orchestrator.api.openai.stateless import StatelessChat
from orchestrator.api.pii import pii_routes
from orchestrator.api.render import render_routes
from orchestrator.attachments.reading.reader import Reader
from orchestrator.attachments.service import AttachmentService
from orchestrator.conversations.attachments import AttachmentStore
from orchestrator.conversations.branches import Branches
from orchestrator.conversations.previews import Previews
from orchestrator.conversations.rendering import RenderService
from orchestrator.conversations.selections import Selections
from orchestrator.conversations.service import ConversationService
from orchestrator.conversations.store import ConversationStore
from orchestrator.conversations.usage import UsageLedger
from orchestrator.model.documents import Room
from orchestrator.model.interface import ChatModel
from orchestrator.model.llm import Llm
from orchestrator.planner.keyword_planner import KeywordPlanner
from orchestrator.turn.context import TurnContext
from orchestrator.turn.journal import IdempotencyKeys, Journal
from orchestrator.turn.loop import TurnLoop
from orchestrator.turn.model_step import ModelStep
from orchestrator.turn.running import ReplicaMailbox, RunningTurns
from orchestrator.turn.service import TurnService
from orchestrator.turn.tool_ranking import ToolRanker
from orchestrator.turn.tool_search.terms import TermReader, read_thesaurus
from orchestrator.turn.toolbox import Toolbox
from pii_gateway.detection.names.recognizer import build_name_recognizer


@dataclass(frozen=True)
class ChatParts:
    routes: list[APIRouter]
    model_labels: list[str]
    """The model, and then its fallback if it has one."""
    conversations: ConversationService
    journal: Journal
    tasks: Tasks
    large_bodies: LargeBodies


async def open_chat(
    auth: Authenticator,
    parts: Parts,
    side: GatewayParts,
    approvals: ApprovalService,
    prompts: PromptsFolder,
    metrics: Metrics,
    closing: AsyncExitStack,
) -> ChatParts:
    settings, redis, database, keys = parts.settings, parts.redis, parts.database, parts.keys
    gateway, vault, audit, switches = side.gateway, side.vault, side.audit, side.switches
    masking, references, grammar = side.masking, side.references, side.masking.grammar

    models = [MeasuredModel(model, metrics) for model in _models(settings)]
    for model in models:
        closing.push_async_callback(model.aclose)
    store, ledger = ConversationStore(database), UsageLedger(database, parts.live.policy)
    journal = Journal(redis, side.ring, vault, new_id(), settings)
    mailbox, tasks = ReplicaMailbox(redis), Tasks()
    running = RunningTurns(journal, mailbox, settings, side.authorizer.standing_of)
    await closing.enter_async_context(running.supervising())

    idempotency = IdempotencyKeys(database, keys.token_key, side.clock.utc_now)
    turns = TurnService(vault, running, journal, mailbox, idempotency, tasks)

    def new_model_step(turn: TurnContext, tools: Toolbox) -> ModelStep:
        return ModelStep(
            models,
            settings.model_input_tokens,
            ledger,
            switches,
            masking,
            settings,
            settings.model_may_read,
            prompts.current,
            turn,
            tools,
        )

    async def require_a_model() -> None:
        off = await switches.off()
        if all((Target.MODEL, model.label) in off for model in models):
            await switches.require_model(models[0].label)

    uploads = Uploads(auth, settings)
    attachments = AttachmentService(
        AttachmentStore(database, settings),
        Room.within(settings.model_input_tokens),
        Reader(settings),
        vault,
        masking,
        references,
        audit,
        keys.token_key,
        settings,
    )
    # The detector has loaded Kiwi's model already, and the search shares it.
    ranker = ToolRanker(TermReader(build_name_recognizer().analyser, read_thesaurus()))
    loop = TurnLoop(
        turns,
        store,
        masking,
        references,
        new_model_step,
        gateway,
        approvals,
        audit,
        settings,
        ranker,
        attachments,
    )
    conversations = ConversationService(vault, store, running.end, approvals, audit, settings)

    index = ReplyIndex(redis, side.ring, keys.token_key, settings)
    stateless = StatelessChat(loop, index, vault, store, grammar, settings)
    ag_ui = AgUiChat(loop, vault, store, masking, grammar, approvals, settings)
    reader = ConversationReader(store, side.customer_ledger, vault, journal, approvals, grammar)
    renderer = RenderService(vault, store, references, side.customer_ledger, audit, settings)
    owners, readable = side.customer_ledger, settings.model_may_read
    previews = Previews(masking, store, references, owners, audit)
    selections = Selections(
        vault,
        masking,
        store,
        journal.holder,
        references,
        owners,
        audit,
        readable,
        attachments.remask,
    )
    confirmations = Confirmations(vault, references, owners, audit)
    routes = [
        chat_routes(auth, loop, turns, conversations, settings),
        openai_routes(auth, stateless, index, settings),
        responses_routes(auth, stateless, Branches(store), keys.token_key),
        ag_ui_routes(auth, ag_ui, settings),
        tokenize_routes(auth, vault, masking, references, audit, settings),
        pii_routes(auth, vault, previews, selections, confirmations, readable, settings),
        attachment_routes(auth, attachments, uploads, vault, grammar, require_a_model, settings),
        usage_routes(auth, ledger),
        conversation_routes(auth, reader, conversations),
        render_routes(auth, renderer, grammar),
        reveal_routes(
            auth, Reveals(approvals, vault, masking, references, side.customer_ledger, audit)
        ),
    ]
    labels = [model.label for model in models]
    return ChatParts(routes, labels, conversations, journal, tasks, uploads.large_bodies)


def _models(settings: Settings) -> list[ChatModel]:
    if settings.llm is None:
        return [KeywordPlanner()]
    return [Llm(config) for config in settings.llms]
