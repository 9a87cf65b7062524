"""Prometheus metrics."""

from collections import Counter as Counts

from prometheus_client import Counter, Gauge, Histogram

from whenwhere.messages.inputs import CAUSES
from whenwhere.predictor.scoring import MILLI, RANKS

READY = Gauge("whenwhere_ready", "1 while this worker is in its group and reaches Kafka and Redis.")
LAG = Gauge("whenwhere_lag_messages", "Input not yet taken in; from the worker that holds the intake.", ["topic"])
LATENCY = Histogram(
    "whenwhere_latency_seconds",
    "From the intake reading a batch to Kafka holding its predictions.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
RECOVERIES = Counter("whenwhere_recoveries", "Times a stage went back to its stored state.", ["cause"])

_REJECTIONS = Counter("whenwhere_rejections", "Messages sent to the rejected topic.", ["cause"])
_HITS = Counter("whenwhere_place_hits", "Scored predictions that had the place among their first few.", ["rank"])
_LOG_ERROR = Counter("whenwhere_abs_log_error", "Sum of |ln(forecast gap / actual gap)| over scored predictions.")
_BY_COUNT = {
    "check_ins": Counter("whenwhere_check_ins", "Valid check-ins taken in."),
    "late_check_ins": Counter("whenwhere_late_check_ins", "Check-ins too late to make a meeting."),
    "vague_check_ins": Counter("whenwhere_vague_check_ins", "Positions not used, for their poor accuracy."),
    "friendships": Counter("whenwhere_friendships", "Friendship messages applied."),
    "erasures": Counter("whenwhere_erasures", "Erasures applied."),
    "meetings": Counter("whenwhere_meetings", "Meetings started."),
    "predictions": Counter("whenwhere_predictions", "Predictions made at meetings."),
    "revisions": Counter("whenwhere_revisions", "Predictions revised between meetings."),
    "failed_fits": Counter("whenwhere_failed_fits", "Fits of the paper model that fell back to the mean gap."),
    "scored": Counter("whenwhere_scored_predictions", "Predictions whose next meeting has arrived."),
    "in_interval": Counter("whenwhere_interval_hits", "Scored predictions with the meeting between p10 and p90."),
    **{f"hits_at_{rank}": _HITS.labels(rank) for rank in RANKS},
    **{f"rejected_{cause}": _REJECTIONS.labels(cause) for cause in CAUSES},
}


def record(counts: Counts[str]) -> None:
    """Add the counts of a batch that has been committed."""
    for name, count in counts.items():
        if name == "log_error_milli":
            _LOG_ERROR.inc(count / MILLI)
        else:
            _BY_COUNT[name].inc(count)
