from datetime import date

from tool_pods.ages import age, birth_date, insurance_age
from tool_pods.common.person.dto import Ages


def to_ages(yyyymmdd: str, today: date) -> Ages:
    born = birth_date(yyyymmdd, today)
    return Ages(
        age=age(born, today), insurance_age=insurance_age(born, today), as_of=today.isoformat()
    )
