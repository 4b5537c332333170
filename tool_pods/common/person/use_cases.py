from tool_pods.common.person.converter import to_ages
from tool_pods.common.person.dto import AgeQuery, Ages
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="DIRECT", category_key="common")
class People:
    @tool(
        "common.person.age.calculate",
        title="나이 계산",
        description="Works out age (만 나이) and insurance age (보험나이) from a date of birth.",
        examples=[
            "만 나이 계산해줘",
            "생년월일로 보험나이 계산해줘",
            "Calculate the age from this date of birth",
            "Calculate the insurance age",
        ],
        permissions=["age:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def calculate_age(self, query: AgeQuery, call: Call) -> Ages:
        return await call.derive(query.birth_date, lambda text: to_ages(text, call.today))
