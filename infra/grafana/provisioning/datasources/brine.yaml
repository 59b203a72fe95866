# Grafana fills in the variables from its own environment.
apiVersion: 1
datasources:
  - name: Brine
    uid: brine
    type: grafana-postgresql-datasource
    url: $BRINE_DB_ADDRESS
    user: brine_reader
    secureJsonData:
      password: $BRINE_DB_PASSWORD
    jsonData:
      database: $BRINE_DB_NAME
      sslmode: $BRINE_DB_SSLMODE
      timeInterval: 10s
