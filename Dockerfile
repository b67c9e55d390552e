FROM python:3.11-slim

RUN useradd --create-home --uid 50000 spia && install -d -o spia /opt/airflow /opt/airflow/logs

WORKDIR /src
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY monitoring monitoring
RUN pip install --no-cache-dir --constraint requirements.txt ".[airflow,celery]"

COPY dags /opt/airflow/dags
COPY plugins /opt/airflow/plugins

USER spia
WORKDIR /opt/airflow
ENV AIRFLOW_HOME=/opt/airflow SPIA_MONITORS=/opt/airflow/monitors
CMD ["airflow", "scheduler"]
