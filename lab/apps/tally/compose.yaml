x-app: &app
  build: .
  restart: always
  env_file:
    - path: local.env
      required: false
  environment:
    DATABASE_URL: postgresql://tally:${DB_PASSWORD:-tally}@db:5432/tally
    REDIS_URL: redis://:${QUEUE_PASSWORD:-queue}@queue:6379

services:
  api:
    <<: *app
    command: -m tally.api
    ports: ["8000:8000"]

  worker:
    <<: *app
    command: -m tally.worker

  queue:
    image: localhost:5000/redis:7
    command: --requirepass ${QUEUE_PASSWORD:-queue}

  db:
    image: localhost:5000/postgres:16
    environment:
      POSTGRES_USER: tally
      POSTGRES_PASSWORD: ${DB_PASSWORD:-tally}
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, tally]
      interval: 2s
    volumes:
      - db-data:/var/lib/postgresql/data

volumes:
  db-data:
