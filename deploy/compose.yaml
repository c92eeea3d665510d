# PostgreSQL, the console and two nodes. Settings go in deploy/.env: see docs/operations.md.
name: scheduler-admin

x-environment: &environment
  DATABASE_URL: postgres://scheduler:${POSTGRES_PASSWORD:?set it in deploy/.env}@database/scheduler
  SECRET_KEY: ${SECRET_KEY:?set it in deploy/.env}
  SCHEDULER_URL: ${SCHEDULER_URL:-http://localhost:8000}
  POSTGRES_PASSWORD: "" # Kept from jobs, which env_file would give it to.

x-service: &service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  init: true # Reaps the processes that jobs leave behind.
  restart: unless-stopped

x-node: &node
  <<: *service
  command: runscheduler
  environment:
    <<: *environment
    SCHEDULER_DRAIN_SECONDS: 1800
  stop_grace_period: 31m # Longer than the drain.
  depends_on:
    console: # It migrates the database.
      condition: service_healthy

services:
  database:
    image: postgres:17
    command: -c max_connections=200
    environment:
      POSTGRES_USER: scheduler
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=scheduler]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  console:
    <<: *service
    environment:
      <<: *environment
      SCHEDULER_ENABLED: "false"
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz?console')"]
      interval: 5s
      start_period: 2m
    depends_on:
      database:
        condition: service_healthy

  # A fixed host name and data folder give a restarted node its id back at once.
  node-a:
    <<: *node
    hostname: node-a
    volumes: [node-a:/var/lib/scheduler-admin]

  node-b:
    <<: *node
    hostname: node-b
    volumes: [node-b:/var/lib/scheduler-admin]

volumes:
  database:
  node-a:
  node-b:
