from tool_pods.sales.product.dto import (
    Product,
    ProductPage,
    ProductQuery,
    Quote,
    QuoteQuery,
    Quotes,
)
from tool_pods.sales.product.legacy import (
    PRD00000001_I,
    PRD00000001_O,
    PRD00000002_I,
    PRD00000002_O,
    ProductRow,
)
from tool_pods.sales.product_types import TYPE_CODES, TYPES


def to_product_request(query: ProductQuery) -> PRD00000001_I:
    code = TYPE_CODES[query.product_type] if query.product_type else None
    return PRD00000001_I(prd_typ_cd=code, page_no=query.page)


def to_product_page(reply: PRD00000001_O) -> ProductPage:
    return ProductPage(products=list(map(_to_product, reply.prd_list)), has_more=reply.has_more)


def to_quote_request(query: QuoteQuery, insurance_age: int) -> PRD00000002_I:
    return PRD00000002_I(
        prd_typ_cd=TYPE_CODES[query.product_type],
        ins_age=insurance_age,
        sex_cd="1" if query.sex == "MALE" else "2",
        ins_amt=query.sum_insured,
    )


def to_quotes(request: PRD00000002_I, reply: PRD00000002_O) -> Quotes:
    quotes = [
        Quote(
            **dict(_to_product(row)), monthly_premium=row.mm_prem, eligible=row.mm_prem is not None
        )
        for row in reply.prd_list
    ]
    return Quotes(insurance_age=request.ins_age, sum_insured=request.ins_amt, quotes=quotes)


def _to_product(row: ProductRow) -> Product:
    product_type, label = TYPES[row.prd_typ_cd]
    return Product(
        product_code=row.prd_cd,
        product_name=row.prd_nm,
        product_type=product_type,
        product_type_label=label,
        summary=row.prd_desc,
        min_age=row.min_age,
        max_age=row.max_age,
    )
