"""Products, premium rates and requests for a consultation."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from hub_core.pod_protocol import Actor
from hub_core.principal import PrincipalKind
from hub_core.wire import JsonObject, StrictModel
from tool_pods.mci_mock.book import CustomerBook
from tool_pods.mci_mock.catalogue import PRODUCTS, Product
from tool_pods.mci_mock.exchange import Interfaces, Paged, TelNo, Today, Ymd, only, yes_no, ymd
from tool_pods.mci_mock.systems.customers import same_name

_TypeCode = Literal["1", "2", "3", "4"]


class _ProductSearch(Paged):
    prd_typ_cd: _TypeCode | None = None


class _Quote(StrictModel):
    prd_typ_cd: _TypeCode
    ins_age: Annotated[int, Field(ge=0, le=300)]
    sex_cd: Literal["1", "2"]
    ins_amt: Annotated[int, Field(ge=1, le=10**10)]


class _Request(StrictModel):
    cust_nm: Annotated[str, Field(min_length=1, max_length=100)]
    tel_no: TelNo
    prd_typ_cd: _TypeCode | None = None
    hope_dt: Ymd | None = None


class _RequestSearch(Paged):
    tel_no: TelNo


@dataclass(frozen=True, slots=True, repr=False)
class _Consultation:
    request: _Request
    rrn: str | None
    """None for someone who is not a customer yet."""
    number: str = field(compare=False)
    made_on: date = field(compare=False)

    def row(self) -> JsonObject:
        return {
            "cnslNo": self.number,
            "rrno": self.rrn,
            "prdTypCd": self.request.prd_typ_cd,
            "hopeDt": self.request.hope_dt,
            "rcptDt": ymd(self.made_on),
        }


class SalesSystem:
    def __init__(self, book: CustomerBook, today: Today) -> None:
        self._book = book
        self._today = today
        self._consultations: list[_Consultation] = []
        self.interfaces: Interfaces = {
            "PRD00000001": _products,
            "PRD00000002": _quotes,
            "CSL00000001": self._request,
            "CSL00000002": self._requests,
        }

    def _request(self, body: JsonObject, actor: Actor) -> JsonObject:
        request = _Request.model_validate(body)
        owners = [
            customer.rrn
            for customer in self._book.visible_to(actor)
            if customer.phone == request.tel_no and same_name(customer.name, request.cust_nm)
        ]
        is_known = len(owners) == 1 or actor.kind is PrincipalKind.CUSTOMER
        number = f"CSL{len(self._consultations) + 1:08}"
        new = _Consultation(request, only(owners) if is_known else None, number, self._today())
        kept = next((earlier for earlier in self._consultations if earlier == new), new)
        if kept is new:
            self._consultations.append(new)
        return kept.row() | {"newYn": yes_no(kept is new)}

    def _requests(self, body: JsonObject, actor: Actor) -> JsonObject:
        search = _RequestSearch.model_validate(body)
        is_customer = actor.kind is PrincipalKind.CUSTOMER
        own = only(self._book.visible_to(actor)).rrn if is_customer else None
        rows = [
            consultation.row()
            for consultation in reversed(self._consultations)
            if consultation.request.tel_no == search.tel_no and own in (None, consultation.rrn)
        ]
        return {"rrno": own, **search.page("cnslList", rows)}


def _products(body: JsonObject, _actor: Actor) -> JsonObject:
    search = _ProductSearch.model_validate(body)
    rows = [
        _product_row(code, product)
        for code, product in sorted(PRODUCTS.items())
        if search.prd_typ_cd in (None, product.type_code)
    ]
    return search.page("prdList", rows)


def _quotes(body: JsonObject, _actor: Actor) -> JsonObject:
    quote = _Quote.model_validate(body)
    rows = [
        _product_row(code, product) | {"mmPrem": _premium(product, quote)}
        for code, product in sorted(PRODUCTS.items())
        if product.type_code == quote.prd_typ_cd
    ]
    return {"prdList": rows}


def _product_row(code: str, product: Product) -> JsonObject:
    return {
        "prdCd": code,
        "prdNm": product.name,
        "prdTypCd": product.type_code,
        "prdDesc": product.summary,
        "minAge": product.ages[0],
        "maxAge": product.ages[-1],
    }


def _premium(product: Product, quote: _Quote) -> int | None:
    """A made-up rate: 3% more for each year of age, 15% less for a woman, to the nearest 10 won."""
    if quote.ins_age not in product.ages:
        return None
    factor = 1.03 ** (quote.ins_age - 40) * (0.85 if quote.sex_cd == "2" else 1)
    return round(product.rate * factor * quote.ins_amt / 10**8) * 10
