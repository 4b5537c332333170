"""The vault and the gateway, with the routes that they serve."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Request

from audit_log.log import AuditLog
from audit_log.review.routes import audit_maintenance_routes, audit_routes
from audit_log.review.service import AuditMaintenance, AuditQueries
from axhub.pins import pinned_manifests
from axhub.settings import Settings
from axhub.wiring.audit import Auditing
from axhub.wiring.parts import Parts
from axhub.wiring.scaffold_routes import scaffold_routes
from axhub.wiring.server_sources import open_server_sources
from gateway.admin.access import AccessExplainer
from gateway.admin.pod_review import PodReviews
from gateway.admin.reach import ReachReader
from gateway.admin.trust import TrustAdmin
from gateway.api.access import access_routes, switch_routes
from gateway.api.approvals import approval_routes
from gateway.api.pod_review import pod_review_routes
from gateway.api.pods import pod_health_routes, pod_routes, server_routes
from gateway.api.tool_docs import tool_docs_routes
from gateway.api.tools import tool_routes
from gateway.api.trust import oversight_routes, trust_routes
from gateway.approvals.digests import CallDigests
from gateway.approvals.lost_writes import LostWrites
from gateway.approvals.service import ApprovalService
from gateway.approvals.store import ApprovalStore
from gateway.approvals.upkeep import sweeping
from gateway.auth.authenticator import Authenticator
from gateway.auth.directory import Directory, standing_of
from gateway.call.authorizer import Authorizer
from gateway.call.idempotency import KeyedCalls, KeyTable
from gateway.call.identity import OwnIdentity
from gateway.call.pipeline import Gateway
from gateway.call.precheck import Precheck
from gateway.call.records import CallRecords
from gateway.call.results import Results
from gateway.call.sender import Sender
from gateway.config import GatewayConfig
from gateway.customers.ledger import CustomerLedger
from gateway.customers.record_numbers import RecordNumbers
from gateway.customers.service import CustomerService
from gateway.policy.switches import KillSwitches
from gateway.registry.archive import ManifestArchive
from gateway.tables import call_keys
from gateway.trust.registry import SqlTrustRegistry, TrustRegistry
from gateway.upstream.outside.calls import OutsideCalls
from gateway.upstream.outside.servers import OutsideServers
from gateway.upstream.pod_client import PodClient
from gateway.upstream.pod_registry import Registry
from gateway.upstream.routing import Breakers, Routing
from hub_core.caller import Attribution
from hub_core.manifest import ToolManifest
from hub_core.principal import Role
from hub_core.stores.database import Database
from hub_core.stores.shared_clock import SharedClock
from hub_core.tasks import Tasks
from orchestrator.conversations.attachments import AttachmentStore
from orchestrator.conversations.store import ConversationStore
from orchestrator.turn.journal import Journal
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.service import MaskingService, VaultlessMasker
from pii_gateway.vault.grants import Grants
from pii_gateway.vault.keys import CustomerReferences, KeyRing
from pii_gateway.vault.store import Vault


@dataclass(frozen=True)
class GatewayParts:
    """Everything that routes and services may be handed, so that none digs it out of another."""

    audit: AuditLog
    clock: SharedClock
    ring: KeyRing
    vault: Vault
    grants: Grants
    masking: MaskingService
    vaultless: VaultlessMasker
    references: CustomerReferences
    customer_ledger: CustomerLedger
    registry: Registry
    outside: OutsideServers
    routing: Routing
    breakers: Breakers
    trust: TrustRegistry
    admin: TrustAdmin
    switches: KillSwitches
    authorizer: Authorizer
    sender: Sender
    approvals: ApprovalStore
    tasks: Tasks
    gateway: Gateway
    keyed_calls: KeyedCalls


async def open_gateway(
    parts: Parts, audit: AuditLog, clock: SharedClock, scheduler: Scheduler, closing: AsyncExitStack
) -> GatewayParts:
    settings, keys, live = parts.settings, parts.keys, parts.live
    redis, database = parts.redis, parts.database
    trust = await closing.enter_async_context(_trust_registry(settings, database))

    ring, references = KeyRing(keys.vault_keys), CustomerReferences(keys.reference_key)
    store = ConversationStore(database)
    vault = Vault(redis, ring, keys.token_key, settings, store.has_ended, store.words, clock.now)
    grants = Grants(redis, ring, vault, audit)
    masking = MaskingService(parts.detector, vault, settings, scheduler)
    closing.callback(masking.close)

    client = PodClient(keys.gateway_secret, settings)
    closing.push_async_callback(client.aclose)
    kinds, archive = masking.grammar.kinds, ManifestArchive(database)
    sources = await closing.enter_async_context(open_server_sources(settings))
    outside = OutsideServers(sources, archive.outside_terms, kinds, settings)
    await closing.enter_async_context(outside.running())
    registry = Registry(redis, live, client, kinds, settings.heartbeat_seconds, clock.now)
    routing = Routing(registry, live, outside)
    digests = CallDigests(keys.token_key, masking.grammar)
    approvals = ApprovalStore(database, vault, audit, digests, settings, clock.utc_now)
    await closing.enter_async_context(sweeping(approvals, trust))
    admin = TrustAdmin(trust, archive, routing, outside, audit, approvals.block_revoked)
    if not settings.wants_chain:
        await admin.adopt_bundled(Attribution.of_the_hub(), pins_for(live.config))

    policy, switches, breakers = live.policy, KillSwitches(database), Breakers(settings)
    authorizer = Authorizer(routing, trust, policy, switches, breakers, partial(standing_of, live))
    outside_calls = OutsideCalls(outside, grants, masking.grammar, settings)
    sender = Sender(client, outside_calls, grants, breakers, policy, settings)
    tasks = Tasks()
    records = CallRecords(audit, database, audit.chain, tasks)
    await closing.enter_async_context(LostWrites(records, approvals, redis).watching())
    ledger, grammar = CustomerLedger(database), masking.grammar
    numbers, attached = RecordNumbers(references, grammar), AttachmentStore(database, settings)
    customers = CustomerService(ledger, references, numbers, grammar, attached.texts_with)
    gateway = Gateway(
        authorizer,
        masking,
        vault,
        customers,
        OwnIdentity(vault, references, settings.identity_tool),
        Precheck(sender, masking, customers, grammar),
        approvals,
        records,
        sender,
        Results(masking, customers),
        tasks,
        settings,
    )
    key_table = KeyTable(database, call_keys, keys.token_key, clock.utc_now)
    keyed_calls = KeyedCalls(
        gateway, routing, sender.timeout_for, approvals.get, audit, tasks, vault, key_table, ledger
    )
    return GatewayParts(
        audit,
        clock,
        ring,
        vault,
        grants,
        masking,
        VaultlessMasker(parts.detector, scheduler),
        references,
        ledger,
        registry,
        outside,
        routing,
        breakers,
        trust,
        admin,
        switches,
        authorizer,
        sender,
        approvals,
        tasks,
        gateway,
        keyed_calls,
    )


def build_approval_service(side: GatewayParts, directory: Directory) -> ApprovalService:
    return ApprovalService(
        side.approvals,
        side.gateway,
        side.masking,
        side.vault,
        directory,
        side.tasks,
        side.sender.timeout_for,
    )


def calling_routes(
    auth: Authenticator, parts: Parts, side: GatewayParts, approval_service: ApprovalService
) -> list[APIRouter]:
    return [
        pod_routes(auth, side.registry, side.grants),
        tool_routes(auth, side.gateway, side.keyed_calls, side.vault, approval_service),
        tool_docs_routes(auth, side.gateway, parts.live.policy),
        approval_routes(auth, approval_service, side.approvals.now),
    ]


def admin_routes(
    auth: Authenticator, parts: Parts, side: GatewayParts, models: Collection[str]
) -> list[APIRouter]:
    live, kinds = parts.live, side.outside.kinds
    explainer = AccessExplainer(
        side.authorizer, side.routing, side.outside, side.trust, side.switches, side.breakers
    )
    reach = ReachReader(live.policy, auth.directory)
    reviews = PodReviews(
        side.trust, ManifestArchive(parts.database), side.routing, reach, side.audit
    )
    return [
        trust_routes(auth, side.admin, reach),
        pod_review_routes(auth, reviews),
        server_routes(auth, side.routing),
        switch_routes(auth, side.switches, auth.directory, side.admin, models, side.audit),
        oversight_routes(auth, side.admin, side.trust, side.routing, reach, kinds, models),
        pod_health_routes(auth, live, side.registry, side.breakers),
        access_routes(auth, auth.directory, side.authorizer, explainer),
        scaffold_routes(auth),
    ]


def review_routes(
    auth: Authenticator, parts: Parts, side: GatewayParts, auditing: Auditing, journal: Journal
) -> list[APIRouter]:
    async def reviewer_of(request: Request) -> Attribution:
        caller = await auth.caller(request)
        caller.require(Role.REVIEWER)
        return caller.attribution

    audit, database, masker = auditing.log, parts.database, side.vaultless
    queries = AuditQueries(audit, database, masker, side.references)
    maintenance = AuditMaintenance(
        audit,
        database,
        audit.clock,
        auditing.checkpoints,
        auditing.retention,
        masker,
        journal.forget_holding,
        side.tasks,
    )
    return [
        audit_routes(reviewer_of, queries, audit, database),
        audit_maintenance_routes(reviewer_of, maintenance, masker, database),
    ]


def _trust_registry(
    settings: Settings, database: Database
) -> AbstractAsyncContextManager[TrustRegistry]:
    if not settings.wants_chain:
        return nullcontext(SqlTrustRegistry(database))
    from axhub.wiring.chain import open_chain_registry

    return open_chain_registry(settings)


def pins_for(config: GatewayConfig) -> list[ToolManifest]:
    pods = {(pod.publisher, pod.name) for pod in config.pods}
    return [m for m in pinned_manifests() if (m.publisher, m.name.partition(".")[0]) in pods]
