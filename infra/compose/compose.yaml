# NOT RUN: this file has never been started. It shows how the servers fit together; docs/operations.md has the
# set-up that is tested. Minions belong on the hosts that they manage, not in containers.
#
# In a clone, after `npm ci`, with BRINE_HOST (the address at which minions reach this host) and
# POSTGRES_PASSWORD (letters and digits) in the environment:
#   docker compose -f infra/compose/compose.yaml up -d
#   docker compose -f infra/compose/compose.yaml cp master:/etc/brine/join.json .
#   docker compose -f infra/compose/compose.yaml run --rm init node bin/brine-key.cjs -L
name: brine

x-service: &service
  image: node:24-bookworm
  working_dir: /opt/brine
  user: node
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  depends_on:
    init: { condition: service_completed_successfully }
  volumes:
    - ../..:/opt/brine:ro
    - config:/etc/brine:ro
    - /srv/salt:/srv/salt:ro
    - /srv/pillar:/srv/pillar:ro

services:
  init:
    image: node:24-bookworm
    working_dir: /opt/brine
    command:
      - node
      - bin/brine-master.cjs
      - init
      - --user=node
      - --host=${BRINE_HOST:?}
      - --postgres=postgres://brine:${POSTGRES_PASSWORD:?}@postgres/brine
    volumes:
      - ../..:/opt/brine:ro
      - config:/etc/brine
      - data:/var/lib/brine

  broker:
    <<: *service
    image: nats:2.10-alpine
    # The node image's user, who owns the key and the store.
    user: "1000:1000"
    working_dir: /
    command: [nats-server, -c, /etc/brine/broker.conf]
    ports: ["4222:4222"]
    volumes:
      - config:/etc/brine:ro
      - data:/var/lib/brine

  master:
    <<: *service
    command: [node, bin/brine-master.cjs]
    volumes:
      - ../..:/opt/brine:ro
      - config:/etc/brine:ro
      - /srv/salt:/srv/salt:ro
      - /srv/pillar:/srv/pillar:ro
      - data:/var/lib/brine

  jobcache:
    <<: *service
    command: [node, bin/brine-jobcache.cjs]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: brine
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - history:/var/lib/postgresql/data

volumes:
  config:
  data:
  history:
