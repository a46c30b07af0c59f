# One image for both servers and the workers, so that their releases of MLflow and Prefect agree.
FROM python:3.15-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres,dask]" && rm -r /source \
    && useradd --create-home timecut && install -d -o timecut /artifacts
ENV DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=""
USER timecut
WORKDIR /home/timecut
