# Joins this machine's Docker to a fleet elsewhere. With HERMES_TRIALS_SERVER, HERMES_TRIALS_TOKEN,
# HERMES_TRIALS_REDIS_URL and DOCKER_GID in .env:
#
#   docker compose -f compose/worker.yaml up --build --detach --wait
name: hermes-trials-worker

services:
  worker:
    image: hermes-trials:local
    pull_policy: never
    build:
      context: ..
      network: ${HERMES_TRIALS_BUILD_NETWORK:-default}
      args:
        BASE_IMAGE: ${HERMES_TRIALS_BASE_IMAGE:-python:3.12-slim-bookworm}
    command: worker --health-file /tmp/healthy ${WORKER_OPTIONS:-}
    env_file:
      - {path: keys.env, required: false}
    environment:
      HERMES_TRIALS_SERVER:
      HERMES_TRIALS_TOKEN:
      HERMES_TRIALS_REDIS_URL:
      HERMES_TRIALS_BASE_IMAGE:
      HERMES_TRIALS_BUILD_NETWORK:
    # The socket amounts to root on this machine. Trials never see it.
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - ./certs:/certs:ro
      - cache:/cache
    group_add: ["${DOCKER_GID:?set it to the group of the Docker socket}"]
    init: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    restart: unless-stopped
    # On SIGTERM a worker finishes its trials, so allow it the longest that one may take.
    stop_grace_period: 1h
    logging: {driver: local}
    healthcheck:
      test: find /tmp/healthy -mmin -1 | grep -q .
      interval: 10s
      timeout: 10s
      retries: 6
      start_period: 1m

volumes:
  cache:
