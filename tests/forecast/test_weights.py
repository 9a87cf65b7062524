import json

import pytest

from whenwhere.errors import UserError
from whenwhere.forecast.weights import MAX_BYTES, SHIPPED, load_weights


def edited(tmp_path, edit):
    content = json.loads(SHIPPED.read_text())
    edit(content)
    path = tmp_path / "weights.json"
    path.write_text(json.dumps(content))
    return path


def test_the_shipped_file_is_small_and_is_just_what_saving_writes(tmp_path):
    load_weights(None).save(tmp_path / "saved.json")
    assert (tmp_path / "saved.json").read_text() == SHIPPED.read_text()
    assert SHIPPED.stat().st_size < 8000


def test_the_version_follows_the_numbers_and_not_the_layout(tmp_path):
    shipped = load_weights(None).version
    assert load_weights(edited(tmp_path, lambda content: content.pop("version"))).version == shipped
    assert load_weights(edited(tmp_path, lambda content: content["company"].update(share=1))).version != shipped


def test_a_weight_that_a_file_lacks_is_zero(tmp_path):
    def numbers(change):
        def edit(content):
            change(content["where"]["later"], "weeks", 0)
            change(content["company"], "share", 0)
            change(content["when"]["usual"], "night", 0)
            change(content["when"]["effects"], "night", [0] * 5)

        weights = load_weights(edited(tmp_path, edit))
        parts = (
            weights.where.matrix(),
            weights.company.vector(),
            weights.when.regression(),
            weights.when.effects_at_knots(),
        )
        return [part.tolist() for part in parts]

    assert numbers(lambda part, name, _: part.pop(name)) == numbers(dict.__setitem__) != numbers(dict.get)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda content: content.update(format=3, where=[]), "another release"),
        (lambda content: content.pop("format"), "format: Field required"),
        (lambda content: content["where"].pop("later"), "where.later: Field required"),
        (lambda content: content["when"]["usual"].update(nihgt=1), "unknown features: nihgt"),
        (lambda content: content["company"].update(shaer=1), "company.shaer: Extra"),
        (lambda content: content["company"].update(share=float("nan")), "company.share"),
        (lambda content: content["company"].update(share=1e300), "company.share"),
        (lambda content: content.update(padding=" " * MAX_BYTES), "bytes"),
    ],
)
def test_a_bad_field_is_named(tmp_path, edit, cause):
    with pytest.raises(UserError, match=cause):
        load_weights(edited(tmp_path, edit))


@pytest.mark.parametrize("content", [b"", b"[]", b"user_id,time\n", b"\xff\xfe\x00", b"[" * 100_000])
def test_another_kind_of_file_gets_one_line_with_the_remedy(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(UserError, match=r"^.*other is not a usable weights file.*whenwhere fit.*$"):
        load_weights(tmp_path / "other")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent.*No such file"):
        load_weights(tmp_path / "absent")
