# PostgreSQL behind an MLflow server and a Prefect server, and two workers on the work pool `timecut`.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16) PREFECT_PASSWORD=$(openssl rand -hex 16) SPECS=/path/to/specs
#   docker compose -f deployments/compose.yaml up --build --detach
#   docker compose -f deployments/compose.yaml exec worker python /deploy.py /specs/lawsuits.toml
#
# What the specs name as variables goes in deployments/workers.env.
name: timecut

x-timecut: &timecut
  build: { context: .., dockerfile: deployments/Dockerfile }
  restart: unless-stopped
  init: true

x-healthy: &healthy { condition: service_healthy }
x-patience: &patience { interval: 5s, timeout: 5s, retries: 60 }

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: timecut
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set a password of letters and digits.}
    configs: [{ source: databases, target: /docker-entrypoint-initdb.d/databases.sql }]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, timecut]

  mlflow:
    <<: *timecut
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 1 --artifacts-destination /artifacts
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://timecut:${POSTGRES_PASSWORD}@postgres/mlflow
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
    volumes: ["artifacts:/artifacts"]
    ports: ["127.0.0.1:5000:5000"]
    depends_on: { postgres: *healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5000/health')"]

  prefect:
    <<: *timecut
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://timecut:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: timecut:${PREFECT_PASSWORD:?Set a password for the Prefect UI and API.}
      PREFECT_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /home/timecut/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on: { postgres: *healthy }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:4200/api/health')"]

  worker:
    <<: *timecut
    command: prefect worker start --pool timecut --type process --limit 1
    deploy: { replicas: 2 }
    environment:
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: timecut:${PREFECT_PASSWORD}
      PREFECT_WORKER_QUERY_SECONDS: "2"
      TIMECUT_HOME: /home/timecut/work
    env_file: [{ path: workers.env, required: false }]
    volumes:
      - ${SPECS:?Set the folder of the specs and their data.}:/specs:ro
      - ./deploy.py:/deploy.py:ro
    depends_on: { mlflow: *healthy, prefect: *healthy }

configs:
  databases:
    content: CREATE DATABASE mlflow; CREATE DATABASE prefect;

volumes:
  postgres:
  artifacts:
