"""Reviews all that is new in a pod, and approves it in one transaction."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import sqlalchemy as sa

from audit_log.events import AuditEvent
from audit_log.log import AuditLog
from gateway.admin.findings import Finding, Topic, findings_of
from gateway.admin.reach import Reach, ReachReader, SharedGap
from gateway.admin.trust import change_event, last_approved
from gateway.policy.rules import Rule
from gateway.registry.archive import ManifestArchive, diff, keep_all, legible
from gateway.registry.catalogue import OutsideHost, Upstream, Upstreams
from gateway.registry.tools import Tool
from gateway.trust.registry import (
    SqlTrustRegistry,
    TrustRecord,
    TrustRegistry,
    TrustState,
    approved_record,
    replace_all,
    state_of,
)
from gateway.upstream.routing import Routing
from hub_core.caller import Caller
from hub_core.errors import BadRequestError, ConflictError, NotFoundError
from hub_core.manifest import ToolManifest, canonical_hash
from hub_core.wire import WireModel


class Hold(StrEnum):
    REVOKED = "revoked"
    SEVERAL_MANIFESTS = "several_manifests"
    """Its copies serve more than one manifest that is not approved."""


class WaitingTool(WireModel):
    name: str
    title: str
    version: str
    manifest_hash: str
    revision: int
    change: Literal["new", "changed"]
    """`new` if the hub has no approved manifest to compare it with."""
    is_rolling: bool
    """Other copies serve the approved manifest, and the hub cannot tell which is the newer."""
    rule: Rule
    diff: str | None = None


class SharedFinding(WireModel):
    topic: Topic
    subject: str
    tools: tuple[str, ...]


class PodReview(WireModel):
    pod: str
    review_hash: str
    """Of every manifest that the pod serves, and of what the registry holds for each."""
    is_atomic: bool
    """False on a chain, where each tool must be approved by itself."""
    tools: tuple[WaitingTool, ...]
    findings: tuple[SharedFinding, ...]
    gaps: tuple[SharedGap, ...]
    """Of the waiting tools and the trusted ones."""
    held: dict[str, Hold]
    """The tools that no approval of the pod includes."""
    trusted: int


class PodApproval(WireModel):
    approved: tuple[str, ...]
    gaps: tuple[SharedGap, ...]


@dataclass(frozen=True)
class _Waiting:
    tool: Tool
    record: TrustRecord | None
    upstreams: Upstreams
    is_rolling: bool

    @property
    def revision(self) -> int:
        return self.record.revision if self.record else 0


@dataclass(frozen=True)
class _Standing:
    """A pod's tools, sorted by what an approval would do with them."""

    pod: str
    digest: str
    waiting: dict[str, _Waiting]
    held: dict[str, Hold]
    trusted: list[ToolManifest]


def pod_name(upstream: Upstream) -> str:
    """An outside server goes by its publisher's name, since a pod may have its own."""
    host = upstream.pod
    return host.publisher if isinstance(host, OutsideHost) else host.name


@dataclass(frozen=True)
class PodReviews:
    trust: TrustRegistry
    archive: ManifestArchive
    routing: Routing
    reach: ReachReader
    audit: AuditLog

    @property
    def is_atomic(self) -> bool:
        return isinstance(self.trust, SqlTrustRegistry)

    async def review(self, caller: Caller, pod: str, *, with_diffs: bool) -> PodReview:
        standing = await self._standing(caller, pod)
        archived = await self.archive.named(standing.waiting.keys())
        before = {
            name: last_approved(
                one.record, one.upstreams, archived.get((one.tool.pin.publisher, name))
            )
            for name, one in standing.waiting.items()
        }
        reach = await self.reach.now()
        return await asyncio.to_thread(self._review, standing, before, reach, with_diffs)

    async def approve(
        self, caller: Caller, pod: str, review_hash: str, names: Collection[str] | None
    ) -> PodApproval:
        if not self.is_atomic:
            reason = "A chain takes one tool per transaction, so approve each tool by itself."
            raise ConflictError("NOT_ATOMIC", reason)
        standing = await self._standing(caller, pod)
        if standing.digest != review_hash:
            raise _stale()
        if names is None:
            names = [name for name, one in standing.waiting.items() if not one.is_rolling]
        if not standing.waiting.keys() >= set(names):
            reason = "tools: each must be one that the review lists as waiting for approval."
            raise BadRequestError("INVALID_REQUEST", reason)
        # In order, so that two approvals lock their rows in the same order.
        chosen = [standing.waiting[name] for name in sorted(set(names))]
        manifests = [one.tool.manifest for one in chosen]
        # Read first, so that nothing can fail once the approval stands.
        gaps = await asyncio.to_thread((await self.reach.now()).shared_gaps, manifests)
        records = [approved_record(one.tool.pin, one.revision) for one in chosen]

        def change(db: sa.Connection) -> list[AuditEvent]:
            if not replace_all(db, records):
                raise _stale()
            keep_all(db, manifests, is_bundled=False)
            return [change_event("approve", record, standing.pod) for record in records]

        if records:
            await self.audit.record_outcome(caller.attribution, change)
        return PodApproval(approved=tuple(record.name for record in records), gaps=gaps)

    async def _standing(self, caller: Caller, pod: str) -> _Standing:
        served = sorted((await self.routing.everything(caller.trace)).items())
        own = [found for _, found in served if pod_name(found[0]) == pod]
        own = own or [found for _, found in served if found[0].pod.name == pod]
        if not own:
            reason = "No pod or server of that name serves any tool. Is it running?"
            raise NotFoundError("POD_NOT_FOUND", reason)
        return await asyncio.to_thread(_standing, own, await self.trust.records())

    def _review(
        self,
        standing: _Standing,
        before: dict[str, ToolManifest | None],
        reach: Reach,
        with_diffs: bool,
    ) -> PodReview:
        tools = []
        names: dict[Finding, list[str]] = {}
        for name, one in standing.waiting.items():
            manifest = one.tool.manifest
            rule = reach.rule(manifest)
            for finding in findings_of(before[name], manifest, rule):
                names.setdefault(finding, []).append(name)
            tools.append(
                WaitingTool(
                    name=name,
                    title=legible(manifest.title),
                    version=manifest.version,
                    manifest_hash=one.tool.digest,
                    revision=one.revision,
                    change="changed" if before[name] else "new",
                    is_rolling=one.is_rolling,
                    rule=rule,
                    diff=diff(before[name], manifest) if with_diffs else None,
                )
            )
        waiting = [one.tool.manifest for one in standing.waiting.values()]
        return PodReview(
            pod=standing.pod,
            review_hash=standing.digest,
            is_atomic=self.is_atomic,
            tools=tuple(tools),
            findings=tuple(
                SharedFinding(topic=topic, subject=subject, tools=tuple(names[topic, subject]))
                for topic, subject in sorted(names, key=lambda f: (list(Topic).index(f[0]), f[1]))
            ),
            gaps=reach.shared_gaps([*waiting, *standing.trusted]),
            held=standing.held,
            trusted=len(standing.trusted),
        )


def _standing(own: list[Upstreams], all_records: Iterable[TrustRecord]) -> _Standing:
    records = {(record.publisher, record.name): record for record in all_records}
    revoked = {record.name for record in records.values() if record.revoked}
    waiting, held, trusted, seen = {}, {}, [], []
    for upstreams in own:
        tools = [upstream.tool for upstream in upstreams]
        name = tools[0].manifest.name
        record = records.get((upstreams[0].pod.publisher, name))
        new = [tool for tool in tools if state_of(tool.pin, record) is not TrustState.TRUSTED]
        # A pod that changes its publisher does not shed a revocation.
        if record.revoked if record else name in revoked:
            held[name] = Hold.REVOKED
        elif len(new) > 1:
            held[name] = Hold.SEVERAL_MANIFESTS
        elif new:
            waiting[name] = _Waiting(new[0], record, upstreams, is_rolling=len(tools) > 1)
        else:
            trusted.append(tools[0].manifest)
        digests = sorted(tool.digest for tool in tools)
        seen.append(" ".join([*digests, str(record.revision if record else 0), held.get(name, "")]))
    return _Standing(pod_name(own[0][0]), canonical_hash(seen), waiting, held, trusted)


def _stale() -> ConflictError:
    return ConflictError(
        "STALE_REVIEW",
        "The pod's tools or their approvals have changed since that review, so this request "
        "approved nothing. Look again.",
    )
