apiVersion: apps/v1
kind: Deployment
metadata: {name: hub, namespace: axhub}
spec:
  # For more replicas and rolling updates, make the claim `checkpoints` ReadWriteMany.
  strategy: {type: Recreate}
  selector: {matchLabels: {app: hub}}
  template:
    metadata: {labels: {app: hub}}
    spec:
      serviceAccountName: hub
      terminationGracePeriodSeconds: 45
      securityContext: {runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: main
          image: axhub/hub
          args: [serve, --host, 0.0.0.0, --port, "8081", --data-dir, /var/lib/axhub]
          envFrom:
            - configMapRef: {name: axhub-cluster}
            # The model's key, and any other setting.
            - secretRef: {name: axhub-settings, optional: true}
          env:
            - name: AXHUB_VAULT_KEYS
              valueFrom: {secretKeyRef: {name: axhub-keys, key: AXHUB_VAULT_KEYS}}
            - name: AXHUB_TOKEN_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: AXHUB_TOKEN_KEY}}
            - name: AXHUB_REFERENCE_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: AXHUB_REFERENCE_KEY}}
            - name: AXHUB_GATEWAY_SECRET
              valueFrom: {secretKeyRef: {name: axhub-keys, key: AXHUB_GATEWAY_SECRET}}
            - name: AXHUB_AUDIT_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: AXHUB_AUDIT_KEY}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: axhub-keys, key: REDIS_PASSWORD}}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: axhub-keys, key: POSTGRES_PASSWORD}}
            - name: AXHUB_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            - name: AXHUB_DATABASE_URL
              value: postgresql://axhub:$(POSTGRES_PASSWORD)@postgres:5432/axhub
            - name: AXHUB_CONFIG
              value: /etc/axhub/axhub.yaml
            - name: AXHUB_MCP_ALLOWED_HOSTS
              value: hub,hub.axhub,hub.axhub.svc,hub.axhub.svc.cluster.local
          startupProbe: {httpGet: {path: /healthz, port: 8081}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8081}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, timeoutSeconds: 5}
          # The limit leaves room for the processes that scan long texts and read attachments.
          resources: {requests: {cpu: 500m, memory: 1536Mi}, limits: {memory: 4Gi}}
          volumeMounts:
            - {name: config, mountPath: /etc/axhub, readOnly: true}
            - {name: checkpoints, mountPath: /var/lib/axhub}
      volumes:
        - {name: config, configMap: {name: axhub-config}}
        - {name: checkpoints, persistentVolumeClaim: {claimName: checkpoints}}
---
apiVersion: v1
kind: Service
metadata: {name: hub, namespace: axhub}
spec:
  selector: {app: hub}
  ports: [{port: 8081}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: checkpoints, namespace: axhub}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
