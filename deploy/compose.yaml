# OAKGALL_TOKEN=… POSTGRES_PASSWORD=… docker compose -f deploy/compose.yaml up --scale ocr=3
name: oakgall

x-host: &host
  image: oakgall:0.3.0
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]

x-tree: &tree
  OAKGALL_MAIN: main:7400
  OAKGALL_CERTIFICATES: /var/lib/oakgall/certificates

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: oakgall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host, localhost], interval: 2s, retries: 30}

  # At its first start it makes the certificates.
  main:
    <<: *host
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [up, /etc/oakgall/topology.yaml, --data, /var/lib/oakgall, --http, "0.0.0.0:8420"]
    environment:
      <<: *tree
      OAKGALL_TOKEN: ${OAKGALL_TOKEN:?}
      OAKGALL_DATABASE: postgresql://oakgall@database/oakgall
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
    ports: ["127.0.0.1:8420:8420"]
    volumes: [main:/var/lib/oakgall, ./topology.yaml:/etc/oakgall/topology.yaml:ro]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/readyz')"]
      interval: 5s
      start_period: 60s
    depends_on: {database: {condition: service_healthy}}

  ocr:
    <<: *host
    pull_policy: never
    command: [join, /etc/oakgall/topology.yaml, --host, ocr, --data, /var/lib/oakgall]
    environment: *tree
    volumes:
      - type: volume
        source: main
        volume: {subpath: certificates}
        target: /var/lib/oakgall/certificates
        read_only: true
      - ./topology.yaml:/etc/oakgall/topology.yaml:ro
    depends_on: {main: {condition: service_healthy}}

volumes:
  database: {}
  main: {}
