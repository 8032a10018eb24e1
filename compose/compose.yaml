# A whole fleet on one machine. `compose/up` writes the secrets to .env and starts it.
name: hermes-trials

x-service: &service
  restart: unless-stopped
  logging: {driver: local}

x-ours: &ours
  <<: *service
  image: hermes-trials:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 1m

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?run compose/up}@redis:6379/0

services:
  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7-alpine}
    command: >-
      redis-server --requirepass ${REDIS_PASSWORD} --appendonly yes
      --maxmemory 1gb --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["${FLEET_ADDRESS:-127.0.0.1}:${REDIS_PORT:-6380}:6379"]
    volumes: [redis:/data]
    healthcheck:
      <<: *health
      test: redis-cli ping | grep -q PONG

  postgres:
    <<: *service
    image: ${POSTGRES_IMAGE:-postgres:17-alpine}
    environment:
      POSTGRES_USER: trials
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run compose/up}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *health
      test: pg_isready --host 127.0.0.1 --username trials

  server:
    <<: *ours
    build:
      context: ..
      network: ${HERMES_TRIALS_BUILD_NETWORK:-default}
      args:
        BASE_IMAGE: ${HERMES_TRIALS_BASE_IMAGE:-python:3.12-slim-bookworm}
    command: serve --host 0.0.0.0 ${SERVE_OPTIONS:-}
    environment:
      HERMES_TRIALS_TOKEN: ${HERMES_TRIALS_TOKEN:?run compose/up}
      HERMES_TRIALS_REDIS_URL: *redis-url
      HERMES_TRIALS_DATABASE_URL: postgresql://trials:${POSTGRES_PASSWORD}@postgres/trials
      HERMES_TRIALS_LEASE_SECONDS:
      HERMES_TRIALS_WORKER_WAIT_SECONDS:
    ports: ["${FLEET_ADDRESS:-127.0.0.1}:${SERVER_PORT:-8700}:8700"]
    volumes: [blobs:/data]
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/healthz')"

  worker:
    extends: {file: worker.yaml, service: worker}
    build: !reset null
    environment:
      HERMES_TRIALS_SERVER: http://server:8700
      HERMES_TRIALS_REDIS_URL: *redis-url
    depends_on:
      server: {condition: service_healthy}

  flower:
    <<: *ours
    command: flower --host 0.0.0.0
    environment:
      HERMES_TRIALS_REDIS_URL: *redis-url
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?run compose/up}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"

volumes:
  redis:
  postgres:
  blobs:
  cache:
