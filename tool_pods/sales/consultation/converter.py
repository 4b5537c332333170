from tool_pods.fields import to_day, to_optional_day
from tool_pods.sales.consultation.dto import (
    Consultation,
    ConsultationPage,
    ConsultationQuery,
    ConsultationReceipt,
    NewConsultation,
)
from tool_pods.sales.consultation.legacy import (
    CSL00000001_I,
    CSL00000001_O,
    CSL00000002_I,
    CSL00000002_O,
    ConsultationRow,
)
from tool_pods.sales.product_types import TYPE_CODES, TYPES


def to_create_request(new: NewConsultation) -> CSL00000001_I:
    return CSL00000001_I(
        cust_nm=new.name,
        tel_no=new.phone,
        prd_typ_cd=TYPE_CODES[new.product_type] if new.product_type else None,
        hope_dt=f"{new.preferred_on:%Y%m%d}" if new.preferred_on else None,
    )


def to_receipt(reply: CSL00000001_O) -> ConsultationReceipt:
    fields = dict(_to_consultation(reply))
    if reply.new_yn == "Y":
        return ConsultationReceipt(**fields, status="CREATED", status_label="신청 완료")
    return ConsultationReceipt(**fields, status="DUPLICATE", status_label="이미 신청됨")


def to_search_request(query: ConsultationQuery) -> CSL00000002_I:
    return CSL00000002_I(tel_no=query.phone, page_no=query.page)


def to_page(reply: CSL00000002_O) -> ConsultationPage:
    rows = [_to_consultation(row) for row in reply.cnsl_list]
    return ConsultationPage(consultations=rows, has_more=reply.has_more)


def _to_consultation(row: ConsultationRow) -> Consultation:
    product_type, label = TYPES[row.prd_typ_cd] if row.prd_typ_cd else (None, None)
    return Consultation(
        consultation_no=row.cnsl_no,
        product_type=product_type,
        product_type_label=label,
        preferred_on=to_optional_day(row.hope_dt),
        requested_on=to_day(row.rcpt_dt),
    )
