import pytest

from hub_core.errors import StartupError
from pii_gateway.detection.health.lexicon import Role
from pii_gateway.detection.health.spelling import load_model, save_model
from pii_gateway.training.health import _fit, train_health


@pytest.mark.parametrize("table", [None, "code\tname\nC73\t갑상선암\n"])
def test_a_missing_or_foreign_table_is_named(tmp_path, table):
    if table:
        (tmp_path / "kcd.tsv").write_text(table, "utf-8")
    with pytest.raises(StartupError, match=r"kcd\.tsv must be a UTF-8 table"):
        train_health(tmp_path, tmp_path / "model.npz", print)


def test_a_saved_model_has_learnt_an_ending_and_keeps_its_word_classes(tmp_path):
    openings = ["가나", "다라", "마바", "사아", "자차", "카타"]
    terms, others = ([opening + ending for opening in openings] for ending in ("티닙", "버스"))
    derived = {2**43: Role.TERM | Role.OPENS_A_TERM, 7: Role.COMMON}
    save_model(tmp_path / "model.npz", _fit(terms, others, set(), print), derived)
    spelling, classes = load_model(tmp_path / "model.npz")
    assert spelling.odds("파하티닙") > 1 > -1 > spelling.odds("파하버스")
    assert classes == derived
