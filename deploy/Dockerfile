# The server alone. Build from the root of the checkout: docker build -f deploy/Dockerfile -t baton .
FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements/base.txt requirements/
RUN python -m venv /opt/baton && /opt/baton/bin/pip install --no-cache-dir --requirement requirements/base.txt
COPY pyproject.toml README.md ./
COPY reviews reviews
COPY tracker tracker
RUN /opt/baton/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
# A new volume takes its owner from this directory.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/baton --shell /usr/sbin/nologin baton \
    && install --directory --owner baton --group baton --mode 0700 /var/lib/baton
COPY --from=build /opt/baton /opt/baton
ENV PATH=/opt/baton/bin:$PATH BATON_DATA_DIR=/var/lib/baton
USER 10001:10001
VOLUME /var/lib/baton
EXPOSE 3100
# Not urllib, which would go through a proxy that the environment names.
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3100, timeout=8); c.request('GET', '/api/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["baton"]
CMD ["serve", "--host", "0.0.0.0", "--port", "3100"]
