# First run `axhub keys compose --config-dir config`, which writes .env and config/axhub.yaml.
# See docs/deployment.md.

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A core dump would hold personal data.
  ulimits: {core: 0}

x-check-timing: &check-timing
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 60s

x-pod: &pod
  <<: *locked-down
  build: {context: ., target: pod}
  networks: [tools, legacy]
  depends_on:
    mci-mock: {condition: service_healthy}
  healthcheck:
    <<: *check-timing
    test: [CMD, python, /opt/healthcheck.py, "8090", /healthz]

x-pod-settings: &pod-settings
  AXHUB_GATEWAY_URL: http://hub:8081
  AXHUB_MCI_URL: http://mci-mock:8070
  AXHUB_EAI_URL: http://mci-mock:8070
  AXHUB_POD_HOST: 0.0.0.0
  AXHUB_LOG_LEVEL:
  OTEL_EXPORTER_OTLP_ENDPOINT:

services:
  hub:
    <<: *locked-down
    build: {context: ., target: hub}
    command: [serve, --host, 0.0.0.0, --port, "8081", --data-dir, /var/lib/axhub]
    ports: ["127.0.0.1:${HUB_PORT:-8081}:8081"]
    networks: [edge, tools, stores]
    volumes:
      # Only a mounted folder shows the hub a file that was replaced, as most editors do.
      - "${HUB_CONFIG_MOUNT:-./axhub.yaml:/etc/axhub/axhub.yaml}:ro"
      - checkpoints:/var/lib/axhub
      # SSL_CERT_FILE names a file on the host. The hub takes the null device to mean none.
      - {type: bind, source: "${SSL_CERT_FILE:-/dev/null}", target: /run/axhub/ca.pem, read_only: true}
    stop_grace_period: 45s
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *check-timing
      test: [CMD, python, /opt/healthcheck.py, "8081", /readyz]
    environment:
      AXHUB_CONFIG: /etc/axhub/axhub.yaml
      AXHUB_REDIS_URL: redis://:${REDIS_PASSWORD:?run axhub keys compose}@redis:6379
      AXHUB_DATABASE_URL: postgresql://axhub:${POSTGRES_PASSWORD:?run axhub keys compose}@postgres:5432/axhub
      AXHUB_VAULT_KEYS: ${AXHUB_VAULT_KEYS:?run axhub keys compose}
      AXHUB_TOKEN_KEY: ${AXHUB_TOKEN_KEY:?run axhub keys compose}
      AXHUB_REFERENCE_KEY: ${AXHUB_REFERENCE_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_SECRET: ${AXHUB_GATEWAY_SECRET:?run axhub keys compose}
      AXHUB_AUDIT_KEY: ${AXHUB_AUDIT_KEY:?run axhub keys compose}
      SSL_CERT_FILE: /run/axhub/ca.pem
      # Optional: each is passed on if .env or the shell sets it.
      OPENROUTER_API_KEY:
      AXHUB_MODEL:
      AXHUB_FALLBACK_MODEL:
      AXHUB_MODEL_CONTEXT_TOKENS:
      AXHUB_MODEL_BASE_URL:
      AXHUB_MODEL_API_KEY:
      AXHUB_MODEL_PROVIDERS:
      AXHUB_MODEL_TIMEOUT_SECONDS:
      AXHUB_MODEL_THINKING_SECONDS:
      AXHUB_MODEL_MAX_OUTPUT_TOKENS:
      AXHUB_MODEL_MAY_READ:
      AXHUB_MODEL_PARAMETERS:
      AWS_REGION_NAME:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      VERTEXAI_LOCATION:
      VERTEXAI_CREDENTIALS:
      AXHUB_LOG_LEVEL:
      AXHUB_METRICS_KEY:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      AXHUB_SCAN_PROCESSES:
      AXHUB_HEARTBEAT_SECONDS:
      AXHUB_IDENTITY_TOOL:
      AXHUB_PROMPTS_DIR:
      AXHUB_RELOAD_SECONDS:
      AXHUB_MCP_SERVERS_DIR:
      AXHUB_KUBERNETES_NAMESPACE:
      AXHUB_KUBERNETES_ALLOWED_HOSTS:
      AXHUB_KUBERNETES_SYMPOZIUM:
      AXHUB_PROBE_SECONDS:
      AXHUB_CHAIN_DEPLOYMENT:
      AXHUB_CHAIN_RPC_URL:
      AXHUB_CHAIN_PRIVATE_KEY:
      AXHUB_CHAIN_PRIVATE_KEY_FILE:
      AXHUB_CHAIN_READ_SECONDS:
      AXHUB_CHAIN_WRITE_SECONDS:
      AXHUB_TRUSTED_PROXIES:
      AXHUB_OIDC_CLIENT_SECRET:
      AXHUB_AUDIT_RETENTION_DAYS:
      AXHUB_TRANSCRIPT_RETENTION_DAYS:
      AXHUB_MAX_MESSAGE_CHARS:
      AXHUB_MAX_BODY_BYTES:
      AXHUB_MAX_ATTACHMENTS_PER_MESSAGE:
      AXHUB_MAX_ATTACHMENTS_PER_CONVERSATION:
      AXHUB_MAX_ATTACHED_CHARS:
      AXHUB_MAX_UPLOADS_AT_ONCE:
      AXHUB_MAX_FILE_BYTES:
      AXHUB_MAX_FILE_PAGES:
      AXHUB_MAX_FILE_PIXELS:
      AXHUB_MAX_FILE_UNPACKED_BYTES:
      AXHUB_MAX_FILE_CHARS:
      AXHUB_FILE_READ_SECONDS:
      AXHUB_FILE_READ_MEMORY_BYTES:
      AXHUB_MAX_FILE_READERS:
      AXHUB_MAX_JSON_DEPTH:
      AXHUB_MAX_ARGUMENT_CHARS:
      AXHUB_MAX_RESULT_BYTES:
      AXHUB_TURN_GRACE_SECONDS:
      AXHUB_TURN_LEASE_SECONDS:
      AXHUB_TURN_REPLAY_SECONDS:
      AXHUB_PING_SECONDS:
      AXHUB_DRAIN_SECONDS:
      AXHUB_BREAKER_FAILURES:
      AXHUB_BREAKER_PAUSE_SECONDS:
      AXHUB_APPROVAL_SECONDS:
      AXHUB_MAX_TOOLS_OFFERED:
      AXHUB_MAX_CLIENT_TOOLS:
      AXHUB_MAX_MODEL_STEPS:
      AXHUB_MAX_CALLS_PER_STEP:
      AXHUB_MAX_VALUES_PER_CONVERSATION:
      AXHUB_REQUESTS_PER_MINUTE:
      AXHUB_TOOL_TIMEOUT_SECONDS:
      AXHUB_PII_TTL_SECONDS:
      AXHUB_PII_MAX_AGE_SECONDS:
      AXHUB_MCP_ALLOWED_HOSTS:
      AXHUB_MCP_ALLOWED_ORIGINS:
      AXHUB_MCP_MAX_SESSIONS:
      AXHUB_MCP_MAX_HELD_SESSIONS:
      AXHUB_MCP_SESSION_IDLE_SECONDS:

  pod-customer:
    <<: *pod
    command: [pod, customer]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-customer:8090
      AXHUB_POD_KEY: ${CUSTOMER_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${CUSTOMER_GATEWAY_KEY:?run axhub keys compose}

  pod-notification:
    <<: *pod
    command: [pod, notification]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-notification:8090
      AXHUB_POD_KEY: ${NOTIFICATION_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${NOTIFICATION_GATEWAY_KEY:?run axhub keys compose}

  pod-payment:
    <<: *pod
    command: [pod, payment]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-payment:8090
      AXHUB_POD_KEY: ${PAYMENT_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${PAYMENT_GATEWAY_KEY:?run axhub keys compose}

  pod-sales:
    <<: *pod
    command: [pod, sales]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-sales:8090
      # Its policy terms are made up, until you mount your own: see docs/policy-terms.md.
      AXHUB_POD_KEY: ${SALES_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${SALES_GATEWAY_KEY:?run axhub keys compose}

  pod-hr:
    <<: *pod
    command: [pod, hr]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-hr:8090
      AXHUB_POD_KEY: ${HR_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${HR_GATEWAY_KEY:?run axhub keys compose}

  pod-common:
    <<: *pod
    command: [pod, common]
    environment:
      <<: *pod-settings
      AXHUB_TOOL_URL: http://pod-common:8090
      AXHUB_POD_KEY: ${COMMON_POD_KEY:?run axhub keys compose}
      AXHUB_GATEWAY_KEY: ${COMMON_GATEWAY_KEY:?run axhub keys compose}

  mci-mock:
    <<: *locked-down
    build: {context: ., target: pod}
    command: [mci-mock, --host, 0.0.0.0, --port, "8070"]
    networks: [legacy]
    healthcheck:
      <<: *check-timing
      test: [CMD, python, /opt/healthcheck.py, "8070", /healthz]

  redis:
    <<: *locked-down
    image: redis:7.2-alpine
    user: redis
    # The configuration goes in on standard input, which keeps the password out of `ps`.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass $$REDISCLI_AUTH
        save ""
        appendonly no
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run axhub keys compose}
    tmpfs: [/tmp, /data]
    networks: [stores]
    healthcheck:
      <<: *check-timing
      test: [CMD, sh, -c, "redis-cli -p 6379 ping | grep -q PONG"]

  postgres:
    <<: *locked-down
    image: postgres:17-alpine
    user: postgres
    environment:
      POSTGRES_USER: axhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run axhub keys compose}
    volumes: ["database:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    networks: [stores]
    healthcheck:
      <<: *check-timing
      # Over TCP, because the server that first sets up the database listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, axhub]

networks:
  edge: {}
  tools: {internal: true}
  legacy: {internal: true}
  stores: {internal: true}

volumes:
  database: {}
  checkpoints: {}
