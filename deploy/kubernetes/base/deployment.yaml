apiVersion: apps/v1
kind: Deployment
metadata:
  name: whenwhere
spec:
  # No `replicas`: each apply would undo what the autoscaler or `kubectl scale` has set.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "6066"
    spec:
      automountServiceAccountToken: false
      # A Service named whenwhere-web would otherwise set WHENWHERE_WEB_PORT to a tcp:// address.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: whenwhere
      containers:
        - name: worker
          image: whenwhere
          envFrom:
            - configMapRef: {name: whenwhere}
            - secretRef: {name: whenwhere}
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # No CPU limit: throttling delays heartbeats, and a late one costs the worker its partitions.
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/whenwhere}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/whenwhere/tls, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: whenwhere-tls, optional: true}
