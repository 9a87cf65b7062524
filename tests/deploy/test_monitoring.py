"""The alert rules, the dashboard and the autoscaler's query, judged by Prometheus's own promtool."""

import json
import re
from pathlib import Path

import pytest
import yaml
from prometheus_client import REGISTRY

from tests.support.programs import run_program
from whenwhere.runtime.streaming import metrics  # noqa: F401  (importing it registers the metrics)

DEPLOY = Path(__file__).parents[2] / "deploy"
ALERTS = DEPLOY / "monitoring" / "alerts.yml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "monitoring" / "dashboard.json").read_text())["panels"]
[TRIGGER] = yaml.safe_load((DEPLOY / "kubernetes" / "autoscaler.yaml").read_text())["spec"]["triggers"]

DASHBOARD_QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
QUERIES = [*DASHBOARD_QUERIES, *(rule["expr"] for rule in RULES), TRIGGER["metadata"]["query"]]

LAG = 'whenwhere_lag_messages{topic="checkins"}'
# A value a minute for eight hours; "a+bx480" starts at a and grows by b.
HEALTHY = {
    "whenwhere_ready": "1x480",
    LAG: "20x480",
    "whenwhere_check_ins_total": "0+1000x480",
    "whenwhere_late_check_ins_total": "0x480",
    'whenwhere_rejections_total{cause="time"}': "0+20x480",
    'whenwhere_recoveries_total{cause="redis"}': "0+1x480",
    'whenwhere_latency_seconds_bucket{le="1"}': "0+100x480",
    'whenwhere_latency_seconds_bucket{le="10"}': "0+100x480",
    'whenwhere_latency_seconds_bucket{le="+Inf"}': "0+100x480",
    "whenwhere_scored_predictions_total": "0+50x480",
    "whenwhere_interval_hits_total": "0+40x480",
}
IDLE = {series: "0x480" for series in HEALTHY if series != "whenwhere_ready"}
SCENARIOS = {
    "healthy": ({}, None),
    "no traffic": (IDLE, None),
    "catching up": ({LAG: "9000000-1000x480"}, None),
    "too few scored to judge": (IDLE | {"whenwhere_scored_predictions_total": "0+1x480"}, None),
    "no worker": (dict.fromkeys(HEALTHY, "_"), "WhenwhereAbsent"),
    "a server is away": ({"whenwhere_ready": "0x480"}, "WhenwhereWorkerNotReady"),
    "nobody holds the intake": ({LAG: "_"}, "WhenwhereNoIntake"),
    "stuck": (IDLE | {LAG: "20x480"}, "WhenwhereStalled"),
    "overloaded": ({LAG: "0+1000x480"}, "WhenwhereFallingBehind"),
    "slow": ({'whenwhere_latency_seconds_bucket{le="1"}': "0+90x480"}, "WhenwhereSlow"),
    "Redis flaps": ({'whenwhere_recoveries_total{cause="redis"}': "0+5x480"}, "WhenwhereRecoveringOften"),
    "bad clocks": ({'whenwhere_rejections_total{cause="time"}': "0+80x480"}, "WhenwhereRejectingInput"),
    "a delayed producer": ({"whenwhere_late_check_ins_total": "0x477 1x3"}, "WhenwhereLateCheckIns"),
    "drift": ({"whenwhere_interval_hits_total": "0+25x480"}, "WhenwhereMiscalibrated"),
}


def exported_series():
    suffixes = {"gauge": [""], "counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
    families = [family for family in REGISTRY.collect() if family.name.startswith("whenwhere")]
    return {family.name + suffix for family in families for suffix in suffixes[family.type]}


def series_in(queries):
    return set(re.findall(r"whenwhere_\w+", " ".join(queries)))


def test_queries_name_only_metrics_that_the_worker_exports():
    assert series_in(QUERIES) - exported_series() == set()


def test_the_dashboard_shows_all_that_an_alert_is_about():
    assert series_in(rule["expr"] for rule in RULES) <= series_in(DASHBOARD_QUERIES)


def test_every_query_parses(tmp_path):
    rules = [
        {"record": f"query_{i}", "expr": query.replace("$__rate_interval", "1m")} for i, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    assert f"{len(QUERIES)} rules found" in run_program("promtool", "check", "rules", tmp_path / "rules.yml")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_trouble_fires_its_own_alert_and_no_other(scenario, tmp_path):
    changes, alert = SCENARIOS[scenario]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "8h",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    series = [{"series": name, "values": values} for name, values in (HEALTHY | changes).items()]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    assert "SUCCESS" in run_program("promtool", "test", "rules", tmp_path / "test.yml")


def test_every_alert_has_a_scenario():
    assert {rule["alert"] for rule in RULES} == {alert for _, alert in SCENARIOS.values() if alert}
