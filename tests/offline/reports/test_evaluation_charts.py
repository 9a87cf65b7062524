import numpy as np

from whenwhere.offline.evaluation.measures import Estimate
from whenwhere.offline.reports.charts import BLUE, chart
from whenwhere.offline.reports.evaluation_charts import _map, error_bars


def test_a_value_with_no_interval_is_hollow_apart_and_on_the_tallest_bar():
    with chart("") as drawn:
        error_bars(drawn.axes[0], [0, 1, 2], [Estimate(1, 0, 2), Estimate(2, 1, 3), Estimate(1.5)], BLUE)
    joined, bar, apart = drawn.axes[0].lines
    assert str(joined.get_ydata().tolist()) == "[1.0, 2.0, nan]"
    assert (apart.get_xydata().tolist(), apart.get_markerfacecolor()) == ([[2, 1.5]], "white")
    assert bar.get_window_extent().height == drawn.axes[0].get_window_extent().height


def test_the_map_of_one_street_is_not_flat():
    street = np.array([[-97.0, 30.0], [-97.0, 30.02]])
    with chart("") as drawn:
        _map(drawn.axes[0], "", street, street)
    box = drawn.axes[0].get_position()
    assert min(box.width, box.height) > 0.25
