import json
import re

import numpy as np
import pytest

from whenwhere.errors import UserError
from whenwhere.offline.reports.charts import chart
from whenwhere.offline.reports.page import Conclusion, Fact, Facts, PageTable, Report, Terms, Verdict, write_report

EMPTY = Report("", "", [], {})


def drawn(caption):
    with chart(caption) as line:
        line.axes[0].plot([1, 2], [3, 4])
        line.axes[0].set_title(caption)
    return line


def test_text_stays_text_and_nothing_is_fetched(tmp_path):
    text = '"><script>{{ 7 * 7 }}'
    verdict = Verdict(text, "good")
    tables = PageTable([text, text], [[text, verdict]], text), PageTable([], [], text, folded=True)
    blocks = [text, f"`{text}`", Facts([Fact(text, text, text)]), Terms({text: text}), *tables, drawn(text)]
    report = Report(text, text, [Conclusion(text, verdict, text)], {text: blocks})
    page = write_report(tmp_path, report, {text: text}, {}).read_text()
    assert "<script" not in page
    assert page.count("&#34;&gt;&lt;script&gt;{{ 7 * 7 }}") == 27
    assert set(re.findall(r'(?:src|href)="(#|\w+:)', page)) == {"#", "data:"}


def test_metrics_are_strict_json(tmp_path):
    write_report(tmp_path, EMPTY, {}, {"a": np.array([1, np.nan]), "b": np.int64(2), "c": np.float64(0.5)})
    assert json.loads((tmp_path / "metrics.json").read_text()) == {"a": [1, None], "b": 2, "c": 0.5}


def test_equal_charts_are_equal_images():
    assert drawn("a").panels == drawn("a").panels


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(UserError, match=r"cannot write .*taken"):
        write_report(tmp_path / "taken", EMPTY, {}, {})
