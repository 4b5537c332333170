from tool_pods.ages import birth_date, insurance_age
from tool_pods.sales.product.converter import (
    to_product_page,
    to_product_request,
    to_quote_request,
    to_quotes,
)
from tool_pods.sales.product.dto import ProductPage, ProductQuery, QuoteQuery, Quotes
from tool_pods.sales.product.legacy import PRD00000001_O, PRD00000002_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="sales")
class Products:
    @tool(
        "sales.product.catalogue.search",
        title="판매 상품 조회",
        description="Lists the insurance products on sale, with the ages at which each is sold.",
        interface_id="PRD00000001",
        examples=[
            "판매 상품 보여줘",
            "암보험 상품 알려줘",
            "어떤 보험 상품이 있어?",
            "List the products on sale",
            "Which cancer products are there?",
        ],
        permissions=["product:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_catalogue(self, query: ProductQuery, call: Call) -> ProductPage:
        return to_product_page(await call.mci.send(to_product_request(query), PRD00000001_O))

    @tool(
        "sales.product.quote.calculate",
        title="보험료 견적",
        description=(
            "Estimates the monthly premium of each product of one type for a new applicant, "
            "from a date of birth and sex."
        ),
        interface_id="PRD00000002",
        examples=[
            "보험료 견적 내줘",
            "암보험 보험료 얼마야?",
            "종신보험 예상 보험료 계산해줘",
            "Give me a premium quote",
            "How much would term insurance cost?",
        ],
        permissions=["quote:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def calculate_quote(self, query: QuoteQuery, call: Call) -> Quotes:
        # Only the age goes to the legacy system.
        years = await call.derive(
            query.birth_date, lambda text: insurance_age(birth_date(text, call.today), call.today)
        )
        request = to_quote_request(query, years)
        return to_quotes(request, await call.mci.send(request, PRD00000002_O))
