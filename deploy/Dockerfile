# From the repository's root: docker build -f deploy/Dockerfile -t oakgall:0.3.0 .
FROM debian:bookworm-slim

COPY requirements /src/requirements
RUN apt-get update \
 && sed 's/#.*//' /src/requirements/debian.txt | xargs apt-get install --yes --no-install-recommends \
      chromium-headless-shell python3-venv ca-certificates tini \
 && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/oakgall \
 && /opt/oakgall/bin/pip install --no-cache-dir --requirement /src/requirements/runtime.txt

COPY . /src
RUN /opt/oakgall/bin/pip install --no-cache-dir --no-deps /src \
 && useradd --uid 10001 --home-dir /var/lib/oakgall --create-home oakgall

ENV PATH=/opt/oakgall/bin:$PATH
USER 10001
VOLUME /var/lib/oakgall
EXPOSE 8420
# A killed engine leaves orphans, and somebody has to wait for them.
ENTRYPOINT ["tini", "--", "oakgall"]
CMD ["up", "--data", "/var/lib/oakgall", "--http", "0.0.0.0:8420"]
