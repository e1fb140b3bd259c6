FROM python:3.13-slim AS build
RUN python -m venv /opt/callboard
COPY . /source
RUN /opt/callboard/bin/pip install --no-cache-dir "/source[oidc,postgres,redis,s3]"

FROM python:3.13-slim
COPY --from=build /opt/callboard /opt/callboard
RUN useradd --create-home --uid 1000 callboard && install -d -o callboard -m 700 /data
ENV PATH=/opt/callboard/bin:$PATH CALLBOARD_DATA_DIR=/data
USER callboard
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["callboard"]
CMD ["serve", "--host", "0.0.0.0"]
