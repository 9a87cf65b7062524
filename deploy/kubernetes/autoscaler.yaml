apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: whenwhere
spec:
  scaleTargetRef:
    name: whenwhere
  minReplicaCount: 2
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance that empties the workers' caches, so changes are few and slow to undo.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 60
          policies: [{type: Pods, value: 2, periodSeconds: 180}]
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Two workers can report the same topic for a moment while the intake moves.
        query: sum(max by (topic) (whenwhere_lag_messages{namespace="whenwhere"}))
        # Waiting messages for each worker.
        threshold: "100000"
        # No series means that no worker holds the intake, not that there is no lag.
        ignoreNullValues: "false"
