# Grafana fills in the variables from its own environment.
apiVersion: 1
datasources:
  - name: twin
    uid: twin-influxdb
    type: influxdb
    access: proxy
    url: $TWIN_INFLUXDB_URL
    jsonData:
      dbName: $TWIN_INFLUXDB_BUCKET
      httpMode: GET
      timeInterval: 1s
      httpHeaderName1: Authorization
    secureJsonData:
      # A token of InfluxDB 2.x or 3, or user:password for 1.8 and later.
      httpHeaderValue1: Token $TWIN_INFLUXDB_TOKEN
