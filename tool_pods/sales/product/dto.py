from typing import Literal

from pydantic import Field

from tool_pods.fields import HasMore, Page, Won
from tool_pods.sales.product_types import TYPE_LEGEND, ProductType, TypeLabel
from tool_pods.sdk import BirthDate, Dto, ReferenceText


class ProductQuery(Dto):
    product_type: ProductType | None = Field(
        default=None, title="상품 종류", description=f"{TYPE_LEGEND} Leave it out for all."
    )
    page: Page = 1


class Product(Dto):
    product_code: str = Field(title="상품 코드", pattern="^P[0-9]{3}$")
    product_name: ReferenceText = Field(title="상품")
    product_type: ProductType = Field(title="종류 코드")
    product_type_label: TypeLabel = Field(title="종류", description="The type, in Korean.")
    summary: ReferenceText = Field(title="보장")
    min_age: int = Field(title="최저 가입 나이", description="An insurance age, inclusive.")
    max_age: int = Field(title="최고 가입 나이", description="An insurance age, inclusive.")


class ProductPage(Dto):
    products: list[Product] = Field(title="판매 상품", description="By product code.")
    has_more: HasMore


class QuoteQuery(Dto):
    birth_date: BirthDate = Field(description="The date of birth (생년월일) of the one insured.")
    sex: Literal["MALE", "FEMALE"] = Field(title="성별", description="MALE: 남성, FEMALE: 여성.")
    product_type: ProductType = Field(title="상품 종류", description=TYPE_LEGEND)
    sum_insured: int = Field(
        default=50_000_000, ge=1_000_000, le=10**10, title="가입 금액(원)", description="In won."
    )


class Quote(Product):
    monthly_premium: Won | None = Field(
        title="예상 월 보험료(원)", description="Null if it is not sold at this insurance age."
    )
    eligible: bool = Field(title="가입 나이 충족")


class Quotes(Dto):
    insurance_age: int = Field(title="보험나이", description="Today, in Korean time.")
    sum_insured: Won = Field(title="가입 금액(원)")
    quotes: list[Quote] = Field(title="견적", description="Estimates, by product code.")
