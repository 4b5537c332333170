"""The scorer behind the accuracy figures, and the format of the sets that it reads."""

from types import SimpleNamespace

from tests.support.scoring import DATA, Figures, measure, read_lines, tables, unmark


def first_two_characters_as(kind):
    return lambda text: [SimpleNamespace(start=0, end=2, kind=kind)]


def test_a_health_span_is_neutral_in_a_set_with_no_health_mark():
    lines = ["⟦PERSON|ab⟧", "ab ⟦PERSON|cd⟧", "ab"]
    assert measure(first_two_characters_as("HEALTH"), lines) == Figures(50, None, 0)
    assert measure(first_two_characters_as("PERSON"), lines) == Figures(50, 100 / 3, 100)


def test_a_health_span_is_scored_in_a_set_with_either_health_mark():
    lines = ["⟦HOSPITAL|ab⟧", "ab"]
    assert measure(first_two_characters_as("HEALTH"), lines) == Figures(100, 50, 100)


def test_the_tables_split_a_set_by_style_and_by_kind(tmp_path):
    path = tmp_path / "set.txt"
    lines = ["# Made up.", "# style: chat", "⟦PHONE|123⟧", "⟦HEALTH|ab⟧", "⟦HEALTH|abc⟧"]
    path.write_text("\n".join([*lines, "# style: form", "ab", "⟦OTHER|ab⟧"]), "utf-8")
    assert tables(first_two_characters_as("HEALTH"), [path]).splitlines() == [
        "| Set | Values | Recall | Precision | Clean texts | Flagged |",
        "|---|---|---|---|---|---|",
        "| `set` | 3 | 33.3 | 75.0 | 1 | 100.0 |",
        "",
        "| Set | Style | Values | Recall | Precision | Clean texts | Flagged |",
        "|---|---|---|---|---|---|---|",
        "| `set` | chat | 3 | 33.3 | 100.0 | 0 |  |",
        # This style has no health mark, but its set has, so the health span is a false alarm.
        "| `set` | form | 0 |  |  | 1 | 100.0 |",
        "",
        "| Set | Kind | Values | Recall |",
        "|---|---|---|---|",
        "| `set` | `HEALTH` | 2 | 50.0 |",
        "| `set` | `PHONE` | 1 | 0.0 |",
    ]


def test_no_set_has_a_broken_mark():
    texts = [
        (path.name, unmark(line)[0]) for path in DATA.glob("*.txt") for line in read_lines(path)
    ]
    assert texts
    assert {name for name, text in texts if "⟦" in text or "⟧" in text} == set()
