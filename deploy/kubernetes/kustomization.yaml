# Set your image and servers here. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: whenwhere
resources:
  - base
  # Needs KEDA and Prometheus. Without them, remove this line and use `kubectl scale`.
  - autoscaler.yaml
images:
  - name: whenwhere
    newName: registry.example.com/whenwhere
    newTag: 0.1.0
configMapGenerator:
  - name: whenwhere
    behavior: merge
    literals:
      - WHENWHERE_KAFKA=kafka.example.com:9093
      - WHENWHERE_KAFKA_TLS=true
      - WHENWHERE_KAFKA_SASL=SCRAM-SHA-512
      - WHENWHERE_KAFKA_USERNAME=whenwhere
