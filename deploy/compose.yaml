# ./make-env.sh once, then: docker compose up --build

x-twin: &twin
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  mosquitto:
    image: eclipse-mosquitto:2.1.2-alpine
    command: [sh, /mosquitto/config/start.sh]
    environment:
      MQTT_TWIN_PASSWORD: ${MQTT_TWIN_PASSWORD:?run ./make-env.sh first}
      MQTT_RIG_PASSWORD: ${MQTT_RIG_PASSWORD:?run ./make-env.sh first}
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - mosquitto:/mosquitto/data
    stop_grace_period: 1m
    restart: unless-stopped

  influxdb:
    image: influxdb:1.12.4
    environment:
      INFLUXDB_DB: twin
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_HTTP_LOG_ENABLED: "false"
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_ADMIN_USER: admin
      INFLUXDB_ADMIN_PASSWORD: ${INFLUXDB_ADMIN_PASSWORD:?run ./make-env.sh first}
      INFLUXDB_USER: twin
      INFLUXDB_USER_PASSWORD: ${INFLUXDB_TWIN_PASSWORD:?run ./make-env.sh first}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${INFLUXDB_GRAFANA_PASSWORD:?run ./make-env.sh first}
    volumes: ["influxdb:/var/lib/influxdb"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?run ./make-env.sh first}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET_KEY:?run ./make-env.sh first}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      TWIN_INFLUXDB_URL: http://influxdb:8086
      TWIN_INFLUXDB_BUCKET: twin
      TWIN_INFLUXDB_TOKEN: grafana:${INFLUXDB_GRAFANA_PASSWORD:?run ./make-env.sh first}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana
    depends_on: [influxdb]
    restart: unless-stopped

  # Learns the simulated rod's model, once.
  fit:
    <<: *twin
    entrypoint: [sh, -ec]
    command:
      - |
        test -e rod.twin && exit
        twin simulate rod --seconds 600 --out baseline.parquet --structure rod
        twin fit baseline.parquet --structure rod/structure.toml --out rod.twin
    volumes: ["twin:/var/lib/twin"]

  twin:
    <<: *twin
    environment:
      TWIN_MQTT_PASSWORD: ${MQTT_TWIN_PASSWORD:?run ./make-env.sh first}
      TWIN_INFLUXDB_PASSWORD: ${INFLUXDB_TWIN_PASSWORD:?run ./make-env.sh first}
      TWIN_WEB_TOKEN: ${TWIN_WEB_TOKEN:?run ./make-env.sh first}
    ports: ["127.0.0.1:8350:8350"]
    volumes:
      - ./twin.toml:/etc/twin/twin.toml:ro
      - twin:/var/lib/twin
    depends_on:
      fit: {condition: service_completed_successfully}
      mosquitto: {condition: service_started}
      influxdb: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8350/healthz')"]
      interval: 10s
      start_period: 2m
    stop_grace_period: 30s
    restart: unless-stopped

  simulator:
    <<: *twin
    command: simulate rod --mqtt mqtt://rig@mosquitto:1883 --payload binary --damage 10 --onset 120
    environment:
      TWIN_MQTT_PASSWORD: ${MQTT_RIG_PASSWORD:?run ./make-env.sh first}
    depends_on:
      twin: {condition: service_healthy}
    restart: unless-stopped

volumes:
  grafana:
  influxdb:
  mosquitto:
  twin:
