# Baton and its PostgreSQL. docs/deploying.md says what to put in the .env beside this file.
name: baton

services:
  baton:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      DATABASE_URL: postgresql://baton@database:5432/baton
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Put a password in deploy/.env}
      BATON_PREPARED_STATEMENTS: "on"
    ports:
      - 127.0.0.1:3100:3100
    volumes:
      - data:/var/lib/baton
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  database:
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: baton
      POSTGRES_DB: baton
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a password in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, baton, --dbname, baton]
      interval: 5s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 256m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
  database:
