# Each pod gets its own two keys, and no other.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-customer, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-customer}}
  template:
    metadata: {labels: {app: pod-customer, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, customer]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-customer:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: CUSTOMER_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: CUSTOMER_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-customer, namespace: axhub}
spec:
  selector: {app: pod-customer}
  ports: [{port: 8090}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-notification, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-notification}}
  template:
    metadata: {labels: {app: pod-notification, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, notification]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-notification:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: NOTIFICATION_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: NOTIFICATION_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-notification, namespace: axhub}
spec:
  selector: {app: pod-notification}
  ports: [{port: 8090}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-payment, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-payment}}
  template:
    metadata: {labels: {app: pod-payment, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, payment]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-payment:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: PAYMENT_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: PAYMENT_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-payment, namespace: axhub}
spec:
  selector: {app: pod-payment}
  ports: [{port: 8090}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-sales, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-sales}}
  template:
    metadata: {labels: {app: pod-sales, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, sales]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-sales:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: SALES_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: SALES_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-sales, namespace: axhub}
spec:
  selector: {app: pod-sales}
  ports: [{port: 8090}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-hr, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-hr}}
  template:
    metadata: {labels: {app: pod-hr, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, hr]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-hr:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: HR_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: HR_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-hr, namespace: axhub}
spec:
  selector: {app: pod-hr}
  ports: [{port: 8090}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pod-common, namespace: axhub}
spec:
  selector: {matchLabels: {app: pod-common}}
  template:
    metadata: {labels: {app: pod-common, axhub.dev/role: pod}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [pod, common]
          envFrom: [{configMapRef: {name: axhub-pods}}]
          env:
            - name: AXHUB_TOOL_URL
              value: http://pod-common:8090
            - name: AXHUB_POD_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: COMMON_POD_KEY}}
            - name: AXHUB_GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: axhub-keys, key: COMMON_GATEWAY_KEY}}
          startupProbe: {httpGet: {path: /healthz, port: 8090}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8090}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: pod-common, namespace: axhub}
spec:
  selector: {app: pod-common}
  ports: [{port: 8090}]
