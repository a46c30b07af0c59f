#!/usr/bin/env bash
# The parts of compose.yaml without Docker, on loopback: PostgreSQL, an MLflow server, a Prefect server and workers.
#
#   deployments/up.sh FOLDER     runs until Ctrl-C; everything is kept in FOLDER, and is there at the next start
#   source FOLDER/env            points timecut, prefect and deploy.py at it, in another shell
#
# It needs PostgreSQL's programs, and timecut installed with its extra `postgres`. The workers inherit this shell's
# variables, so set here what the specs name as ${VAR}.
set -euo pipefail

: "${POSTGRES_PORT:=5433}" "${MLFLOW_PORT:=5000}" "${PREFECT_PORT:=4200}" "${WORKERS:=2}"
: "${POSTGRES_BIN:=$(pg_config --bindir 2>/dev/null || printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)}"
mkdir -p "${1:?Give the folder to keep everything in.}"
cd "$1"
root=$PWD
umask 077
mkdir -p logs pids postgres

# PostgreSQL refuses to run as root.
as_owner=()
if ((EUID == 0)); then
  chown postgres postgres
  as_owner=(setpriv --reuid postgres --regid postgres --clear-groups)
fi

start() { # NAME COMMAND...
  # Started in the background, this script ignores SIGINT, and so would each part.
  env --default-signal=INT "${@:2}" >>"$root/logs/$1.log" 2>&1 &
  echo $! >"$root/pids/$1"
}

await() { # NAME COMMAND..., which succeeds once NAME is up
  until "${@:2}" >/dev/null 2>&1; do
    kill -0 "$(<"pids/$1")" 2>/dev/null || { echo "$1 stopped; see $root/logs/$1.log" >&2 && exit 1; }
    sleep 0.5
  done
}

stop() { # Last started, first stopped, so that each can still write to what it needs.
  trap '' INT TERM HUP
  for pid in $(jobs -p | tac); do
    kill -INT -- "-$pid" 2>/dev/null || true
    timeout 20 tail --pid "$pid" --sleep-interval 0.1 --follow /dev/null || true
    kill -KILL -- "-$pid" 2>/dev/null || true
  done
}

set -m # Each part gets a process group, so that its children stop with it.
trap stop EXIT
trap 'exit 0' INT TERM HUP

[[ -s password ]] || od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >password
password=$(<password)
if [[ ! -e postgres/data/PG_VERSION ]]; then
  "${as_owner[@]}" sh -c 'cat >postgres/password' <password
  "${as_owner[@]}" "$POSTGRES_BIN/initdb" postgres/data -U timecut -A scram-sha-256 -E UTF8 --pwfile postgres/password \
    >logs/postgres.log
  rm postgres/password
fi
export PGHOST=127.0.0.1 PGPORT=$POSTGRES_PORT PGUSER=timecut PGPASSWORD=$password
start postgres "${as_owner[@]}" "$POSTGRES_BIN/postgres" -D postgres/data -h $PGHOST -p "$PGPORT" -k ''
await postgres "$POSTGRES_BIN/psql" postgres -c 'select 1'
for name in mlflow prefect; do
  "$POSTGRES_BIN/psql" "$name" -c 'select 1' >/dev/null 2>&1 || "$POSTGRES_BIN/createdb" "$name"
done
database="timecut:$password@$PGHOST:$PGPORT"
unset PGHOST PGPORT PGUSER PGPASSWORD

cat >./env <<END
export MLFLOW_TRACKING_URI=http://127.0.0.1:$MLFLOW_PORT
export PREFECT_API_URL=http://127.0.0.1:$PREFECT_PORT/api
export PREFECT_API_AUTH_STRING=timecut:$password
END
# shellcheck source=/dev/null
source ./env
export DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
export PREFECT_HOME=$root/prefect

# Addresses with passwords go by the environment, since a command line is public.
MLFLOW_BACKEND_STORE_URI="postgresql+psycopg://$database/mlflow" MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
  start mlflow mlflow server --host 127.0.0.1 --port "$MLFLOW_PORT" --workers 1 --artifacts-destination artifacts
PREFECT_SERVER_DATABASE_CONNECTION_URL="postgresql+asyncpg://$database/prefect" \
  PREFECT_SERVER_API_AUTH_STRING=$PREFECT_API_AUTH_STRING PREFECT_UI_STATIC_DIRECTORY=$root/prefect/ui \
  start prefect prefect server start --host 127.0.0.1 --port "$PREFECT_PORT"
await mlflow curl -fs --noproxy '*' "$MLFLOW_TRACKING_URI/health"
await prefect curl -fs --noproxy '*' "$PREFECT_API_URL/health"

for number in $(seq "$WORKERS"); do
  TIMECUT_HOME=$root/worker-$number PREFECT_WORKER_QUERY_SECONDS=${PREFECT_WORKER_QUERY_SECONDS:-2} \
    start "worker-$number" prefect worker start --pool timecut --type process --name "worker-$number" --limit 1
  await "worker-$number" grep -q started "logs/worker-$number.log"
done
echo "MLflow: $MLFLOW_TRACKING_URI  Prefect: ${PREFECT_API_URL%/api}  In another shell: source $root/env"
wait
