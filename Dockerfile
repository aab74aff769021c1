FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/attention \
    && /opt/attention/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data attention \
    && install --directory --owner attention --mode 700 /data
COPY --from=build /opt/attention /opt/attention
ENV PATH=/opt/attention/bin:$PATH \
    ATTENTION_HOME=/data \
    ATTENTION_HOST=0.0.0.0 \
    ATTENTION_PORT=8750
USER 10001
VOLUME /data
EXPOSE 8750
# http.client, since urllib would send the check through a proxy named in the environment.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['ATTENTION_PORT']), timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["attention"]
CMD ["serve"]
