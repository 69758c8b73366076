# The files in twin/ are written by `twin grafana export`.
apiVersion: 1
providers:
  - name: twin
    folder: twin
    folderUid: twin
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards/twin
