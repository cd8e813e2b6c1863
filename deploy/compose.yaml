# JUDGEBOX_TOKEN=secret POSTGRES_PASSWORD=letters docker compose -f deploy/compose.yaml up --build
#
# In these default containers runs get `landlock` and `poll`. docs/containers.md has stronger ways.
name: judgebox

x-judgebox: &judgebox
  build: ..
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    broker: { condition: service_healthy }
    database: { condition: service_healthy }

x-backends: &backends
  JUDGEBOX_BROKER: redis://broker:6379/0
  JUDGEBOX_DATABASE: postgresql://judgebox:${POSTGRES_PASSWORD:?give one, of letters and digits}@database/judgebox

services:
  server:
    <<: *judgebox
    command: [judgebox, serve, --host, 0.0.0.0]
    environment:
      <<: *backends
      JUDGEBOX_TOKEN: ${JUDGEBOX_TOKEN:?give a secret for callers to send}
    ports: ["127.0.0.1:2358:2358"]
    networks: [default, private]

  worker:
    <<: *judgebox
    command: [judgebox, worker, --jobs, "2"]
    environment: *backends
    deploy: { replicas: 2 }
    networks: [private]

  broker:
    image: valkey/valkey:8
    command: [valkey-server, --save, "", --protected-mode, "no"]
    restart: unless-stopped
    healthcheck: { test: [CMD, valkey-cli, ping], interval: 2s }
    networks: [private]

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: judgebox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    restart: unless-stopped
    healthcheck: { test: [CMD, pg_isready, --host, localhost, --username, judgebox], interval: 2s, retries: 30 }
    volumes: [database:/var/lib/postgresql/data]
    networks: [private]

networks:
  private: { internal: true }

volumes:
  database:
