from tests.support.scenes import at
from whenwhere.messages.batches import CheckIns
from whenwhere.messages.inputs import CheckIn, parse_check_in


def test_every_field_of_a_check_in_reaches_its_column_and_its_message():
    rows = [at(0, "a", 10, area="x", venue="v"), at(60, "b")]
    columns = CheckIns.of(rows)
    assert [getattr(columns, name) for name in CheckIn._fields] == list(zip(*rows, strict=True))
    assert [parse_check_in(row.message()) for row in rows] == rows
