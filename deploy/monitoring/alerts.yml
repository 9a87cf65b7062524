# Prometheus alert rules. `job` and `namespace` keep several deployments apart.
groups:
  - name: whenwhere
    rules:
      - alert: WhenwhereAbsent
        expr: absent(whenwhere_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is reporting. If they have exited, their last log line names the cause.

      - alert: WhenwhereWorkerNotReady
        expr: whenwhere_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot reach Kafka or Redis, or claim its partitions. Its /readyz says which.

      - alert: WhenwhereNoIntake
        expr: count by (job, namespace) (whenwhere_ready) unless on (job, namespace) whenwhere_lag_messages
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is reading the input topics. Check Kafka, Redis and the workers' logs.

      - alert: WhenwhereStalled
        expr: |
          sum by (job, namespace) (whenwhere_lag_messages{topic=~".*checkins"}) > 0
          and sum by (job, namespace) (rate(whenwhere_check_ins_total[2m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Check-ins are waiting and none is taken in. Check Redis's memory and the workers' logs.

      - alert: WhenwhereFallingBehind
        expr: |
          sum by (job, namespace) (whenwhere_lag_messages) > 100000
          and sum by (job, namespace) (deriv(whenwhere_lag_messages[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Lag is large and growing. Add workers, or look for a saturated Redis.

      - alert: WhenwhereSlow
        expr: histogram_quantile(0.99, sum by (job, namespace, le) (rate(whenwhere_latency_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One round in a hundred takes over 5 s to become predictions.

      - alert: WhenwhereRecoveringOften
        expr: sum by (job, namespace, cause) (increase(whenwhere_recoveries_total[15m])) > 30
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Workers keep going back to their stored state. Cause: {{ $labels.cause }}."

      - alert: WhenwhereRejectingInput
        expr: |
          sum by (job, namespace, cause) (rate(whenwhere_rejections_total[5m]))
          > on (job, namespace) group_left 0.05 * sum by (job, namespace) (rate(whenwhere_check_ins_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of input is rejected. Cause: {{ $labels.cause }}. See `whenwhere tail rejected`."

      - alert: WhenwhereLateCheckIns
        expr: sum by (job, namespace) (increase(whenwhere_late_check_ins_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Check-ins came too late to make a meeting. Look for a delayed producer, or history sent beside live traffic.

      - alert: WhenwhereMiscalibrated
        expr: |
          sum by (job, namespace) (increase(whenwhere_interval_hits_total[1d]))
          / (sum by (job, namespace) (increase(whenwhere_scored_predictions_total[1d])) > 1000) < 0.65
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Under 65% of meetings fall between p10 and p90, where 80% should. Run `whenwhere fit`.
