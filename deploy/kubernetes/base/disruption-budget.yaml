apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whenwhere
spec:
  maxUnavailable: 1
  # While Kafka or Redis is down no worker is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: whenwhere
