from tool_pods.common.code.converter import to_code_page, to_code_request
from tool_pods.common.code.dto import CodePage, CodeQuery
from tool_pods.common.code.legacy import COD00000001_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="common")
class Codes:
    @tool(
        "common.code.table.search",
        title="공통 코드 조회",
        description="Explains one of the company's codes, or lists a code table.",
        interface_id="COD00000001",
        examples=[
            "공통 코드 조회해줘",
            "D01 코드가 무슨 뜻이야?",
            "부지급 사유 코드 목록 보여줘",
            "What does the code F01 mean?",
            "List the code tables",
        ],
        permissions=["code:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_table(self, query: CodeQuery, call: Call) -> CodePage:
        return to_code_page(await call.mci.send(to_code_request(query), COD00000001_O))
