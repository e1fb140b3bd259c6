# Two workers behind nginx, with PostgreSQL, Redis and Ollama. See docs/deployment.md.
name: callboard

x-worker: &worker
  build: ..
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # Longer than CALLBOARD_SHUTDOWN_SECONDS.
  env_file: .env
  environment:
    CALLBOARD_URL: ${CALLBOARD_URL:?Set it in deploy/.env}
    DATABASE_URL: postgres://callboard:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/callboard
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in deploy/.env}@redis:6379/0
    OLLAMA_HOST: ollama:11434
  volumes:
    - data:/data # Keys, uploads and tools.
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  worker1: *worker
  worker2: *worker

  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx/callboard.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/callboard/tls:ro
    configs:
      - source: workers
        target: /etc/nginx/conf.d/workers.conf
    # nginx looks the workers up when it starts.
    depends_on:
      worker1: { condition: service_started, restart: true }
      worker2: { condition: service_started, restart: true }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: callboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=callboard"]
      interval: 3s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD}"]

  ollama:
    image: ollama/ollama
    restart: unless-stopped
    environment:
      OLLAMA_NO_CLOUD: "1"
    volumes:
      - ollama:/root/.ollama

configs:
  workers:
    content: |
      upstream callboard { zone callboard 64k; server worker1:8000; server worker2:8000; }

volumes:
  data:
  postgres:
  ollama:
