from tool_pods.common.code.dto import LABELS, Code, CodePage, CodeQuery
from tool_pods.common.code.legacy import COD00000001_I, COD00000001_O, CodeRow


def to_code_request(query: CodeQuery) -> COD00000001_I:
    return COD00000001_I(grp_cd=query.table, cd=query.code, page_no=query.page)


def to_code_page(reply: COD00000001_O) -> CodePage:
    return CodePage(codes=[_to_code(row) for row in reply.cd_list], has_more=reply.has_more)


def _to_code(row: CodeRow) -> Code:
    return Code(
        table=row.grp_cd,
        table_label=LABELS[row.grp_cd],
        code=row.cd,
        label=row.cd_nm,
        meaning=row.cd_desc,
    )
