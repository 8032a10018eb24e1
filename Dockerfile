# The image of the server, the workers and Flower. Trials run in images of their own.
ARG BASE_IMAGE=python:3.12-slim-bookworm
FROM ${BASE_IMAGE}

# A worker fetches a version's git ref itself, before it builds the image.
RUN command -v git || { apt-get update && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*; }

ENV VIRTUAL_ENV=/opt/hermes-trials PATH=/opt/hermes-trials/bin:$PATH
WORKDIR /opt/source
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv $VIRTUAL_ENV && pip install --no-cache-dir -c constraints.txt uv \
    && uv pip install --no-cache --compile-bytecode -c constraints.txt -r pyproject.toml
COPY . .
RUN uv pip install --no-cache --compile-bytecode --no-deps . \
    && useradd --uid 10001 --create-home trials && install -d -o trials /data /cache

USER trials
WORKDIR /data
ENV HERMES_TRIALS_HOME=/data HERMES_TRIALS_CACHE=/cache
ENTRYPOINT ["hermes-trials"]
