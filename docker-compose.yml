# Postgres and Airflow with Spia. It needs five secrets in .env: see docs/deployment.md.
name: spia

x-airflow: &airflow
  build: .
  restart: unless-stopped
  # For the variables that monitor files name, such as WAREHOUSE_URL.
  env_file:
    - {path: monitors.env, required: false}
  environment: &environment
    SPIA_DATABASE_URL: postgresql://spia:${POSTGRES_PASSWORD:?set it in .env}@postgres/spia
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql://spia:${POSTGRES_PASSWORD:?set it in .env}@postgres/airflow
    AIRFLOW__CORE__EXECUTOR: ${EXECUTOR:-LocalExecutor}
    AIRFLOW__CORE__PARALLELISM: ${PARALLELISM:-4}
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?set it in .env}
    AIRFLOW__API__BASE_URL: ${BASE_URL:-http://127.0.0.1:8080}
    AIRFLOW__API__SECRET_KEY: ${SIGNING_KEY:?set it in .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${SIGNING_KEY:?set it in .env}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  volumes:
    - ./monitors:/opt/airflow/monitors:ro
    - logs:/opt/airflow/logs
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: spia
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that sets up a new volume listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, spia]
      interval: 2s
      retries: 30

  migrate:
    <<: *airflow
    restart: "no"
    command: [airflow, db, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command:
      - sh
      - -c
      - umask 077 && echo "$$LOGINS" > logins.json && exec airflow api-server
    environment:
      <<: *environment
      SPIA_METRICS_TOKEN: ${SPIA_METRICS_TOKEN:-}
      LOGINS: '{"admin": "${ADMIN_PASSWORD:?set it in .env}"}'
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/logins.json
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8080))"]
      interval: 5s
      retries: 30

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      api-server: {condition: service_healthy}

  redis:
    profiles: [celery]
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]

  worker:
    <<: *airflow
    profiles: [celery]
    command: [airflow, celery, worker, --skip-serve-logs, --concurrency, "2", --pid, /dev/shm/worker.pid]
    deploy: {replicas: 2}
    depends_on:
      api-server: {condition: service_healthy}
      redis: {condition: service_started}

configs:
  databases:
    content: CREATE DATABASE airflow;

volumes:
  postgres:
  logs:
