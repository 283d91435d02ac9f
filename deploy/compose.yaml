# The rig's three services. docs/deployment.md says which override files to add.
name: natstim

x-service: &service
  image: natstim
  pull_policy: never
  # A published port would get past the host's firewall. On the host's network a service listens
  # just as it does outside Docker: on loopback, until `natstim pair` has made keys.
  network_mode: host
  user: "${NATSTIM_UID:-1000}:${NATSTIM_GID:-1000}"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  depends_on:
    folders: { condition: service_completed_successfully }
  environment:
    NATSTIM_SERVE_PORT: "${NATSTIM_PORT:-50051}"
    NATSTIM_CACHE_GB: "${NATSTIM_CACHE_GB:-}"
    NATSTIM_RIG: "127.0.0.1:${NATSTIM_PORT:-50051}"
  logging:
    driver: local

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 10m

x-keys: &keys "${NATSTIM_DATA:-./data}/config:/natstim/config"
# Shared with the host, where the same account's natstim then reaches the unpaired rig.
x-local-keys: &local-keys "${NATSTIM_HOME:-${HOME}}/.natstim:/natstim/.natstim"

services:
  stimgen:
    <<: *service
    command: [serve, stimgen]
    volumes: [*keys, *local-keys, "${NATSTIM_DATA:-./data}/stimgen:/natstim/data/stimgen"]
    healthcheck: { <<: *health, test: [CMD, nice, natstim, status, stimgen] }

  display:
    <<: *service
    command: [serve, display]
    volumes: [*keys, *local-keys, "${NATSTIM_DATA:-./data}/display:/natstim/data/display"]
    healthcheck: { <<: *health, test: [CMD, nice, natstim, status, display] }

  logger:
    <<: *service
    command: [serve, logger]
    volumes: [*keys, *local-keys, "${NATSTIM_DATA:-./data}/logger:/natstim/data/logger"]
    healthcheck: { <<: *health, test: [CMD, nice, natstim, status, logger] }

  # Not a service: it builds the image, hands the data folders that Docker made as root to the
  # lab's user, and exits. It has no network, and no privilege but that one.
  folders:
    image: natstim
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: "${BASE_IMAGE:-python:3.15-slim-bookworm}"
        WHEELS: "${WHEELS:-deploy/wheels}"
    network_mode: none
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN]
    working_dir: /folders
    volumes:
      - "${NATSTIM_DATA:-./data}/config:/folders/config"
      - "${NATSTIM_HOME:-${HOME}}/.natstim:/folders/local-keys"
      - "${NATSTIM_DATA:-./data}/stimgen:/folders/stimgen"
      - "${NATSTIM_DATA:-./data}/display:/folders/display"
      - "${NATSTIM_DATA:-./data}/logger:/folders/logger"
    entrypoint: [chown, "--from=0", "${NATSTIM_UID:-1000}:${NATSTIM_GID:-1000}"]
    command: [config, local-keys, stimgen, display, logger]
