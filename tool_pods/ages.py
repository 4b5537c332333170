"""Ages as Korean insurers count them."""

from datetime import date


def birth_date(yyyymmdd: str, today: date) -> date:
    born = date.fromisoformat(yyyymmdd)
    if born > today:
        raise ValueError("a date of birth cannot be in the future")
    return born


def age(born: date, today: date) -> int:
    """만 나이: whole years."""
    return _whole_months(born, today) // 12


def insurance_age(born: date, today: date) -> int:
    """보험나이: rounded up from six months past a birthday."""
    return (_whole_months(born, today) + 6) // 12


def _whole_months(born: date, today: date) -> int:
    return (today.year - born.year) * 12 + today.month - born.month - (today.day < born.day)
