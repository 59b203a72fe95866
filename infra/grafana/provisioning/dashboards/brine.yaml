apiVersion: 1
providers:
  - name: Brine
    folder: Brine
    type: file
    options:
      path: /var/lib/grafana/dashboards/brine
