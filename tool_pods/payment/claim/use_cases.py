from tool_pods.fields import PagedByRrn
from tool_pods.payment.claim.converter import (
    to_case_page,
    to_case_request,
    to_detail,
    to_detail_request,
)
from tool_pods.payment.claim.dto import CaseDetail, CasePage, DetailQuery
from tool_pods.payment.claim.legacy import CLM00000001_O, CLM00000002_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="claim")
class Claims:
    @tool(
        "payment.claim.case.search",
        title="보험금 청구 조회",
        description=(
            "Lists a customer's insurance claims (보험금 청구) by resident registration number, "
            "newest first, each with its status and the handler's memo."
        ),
        interface_id="CLM00000001",
        examples=[
            "보험금 청구 조회해줘",
            "청구 내역 보여줘",
            "보험금 지급됐는지 확인해줘",
            "청구 심사 진행 상태 알려줘",
            "Show the insurance claims",
            "What is the status of the claim?",
            "Has the claim been paid?",
        ],
        permissions=["claim:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_cases(self, query: PagedByRrn, call: Call) -> CasePage:
        return to_case_page(await call.mci.send(to_case_request(query), CLM00000001_O))

    @tool(
        "payment.claim.detail.search",
        title="청구 상세 조회",
        description=(
            "Gives one claim by its number: amounts, dates, the reason for a denial, "
            "and the documents that are still awaited."
        ),
        interface_id="CLM00000002",
        examples=[
            "청구 상세 보여줘",
            "부지급 사유 알려줘",
            "보완할 서류가 뭐야",
            "Show the claim's details",
            "Why was it denied?",
        ],
        permissions=["claim:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_detail(self, query: DetailQuery, call: Call) -> CaseDetail:
        return to_detail(await call.mci.send(to_detail_request(query), CLM00000002_O))
