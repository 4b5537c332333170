from tool_pods.hr.staff.converter import to_directory_page, to_directory_request
from tool_pods.hr.staff.dto import DirectoryPage, DirectoryQuery
from tool_pods.hr.staff.legacy import HRM00000002_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="hr")
class Staff:
    @tool(
        "hr.staff.directory.search",
        title="직원 검색",
        description="Finds colleagues by name or department, with their duty and extension (내선).",
        interface_id="HRM00000002",
        examples=[
            "인사팀 직원 찾아줘",
            "내선 번호 알려줘",
            "담당자 부서가 어디야?",
            "Search the staff directory",
            "What is their extension?",
        ],
        permissions=["staff:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_directory(self, query: DirectoryQuery, call: Call) -> DirectoryPage:
        return to_directory_page(await call.mci.send(to_directory_request(query), HRM00000002_O))
