# Redis and PostgreSQL from Debian's packages, for machines that reach no image registry.
ARG BASE_IMAGE=hermes-trials-base:local

FROM ${BASE_IMAGE} AS redis
RUN apt-get update && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* && install -d -o redis /data
USER redis
WORKDIR /data

FROM ${BASE_IMAGE} AS postgres
ENV PGDATA=/var/lib/postgresql/data
RUN mkdir /etc/postgresql-common \
    && echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1 \
       apt-get install -y --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* && install -d -m 700 -o postgres $PGDATA
COPY start-postgres /usr/local/bin/
USER postgres
STOPSIGNAL SIGINT
CMD ["start-postgres"]
