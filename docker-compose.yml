# The ledger on PostgreSQL. docs/quickstart.md shows how to make the two secrets.
name: attention

services:
  ledger:
    build: .
    environment:
      ATTENTION_DATABASE: postgresql://attention@postgres/attention
      # Kept out of the URL, so that a password needs no percent-encoding.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      ATTENTION_SERVICE_TOKEN: ${ATTENTION_SERVICE_TOKEN:?set it in .env}
      ATTENTION_PUBLIC_URL: ${ATTENTION_PUBLIC_URL:-}
      # Left empty, the server makes this key in its volume.
      ATTENTION_CHANNEL_KEY: ${ATTENTION_CHANNEL_KEY:-}
    volumes:
      - ledger:/data
    ports:
      - 127.0.0.1:${ATTENTION_PORT:-8750}:8750
    healthcheck: # the image's own check of /healthz
      interval: 5s
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: attention
      POSTGRES_DB: attention
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first-start server answers on the socket before the database exists.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, attention]
      interval: 5s
      timeout: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  ledger:
  postgres:
