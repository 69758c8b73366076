#!/bin/sh
# Makes the password file from the environment, so that none is shipped, and starts the broker.
set -eu
umask 077
cd /mosquitto/data
rm -f passwords acl
printf 'twin:%s\nrig:%s\n' "${MQTT_TWIN_PASSWORD:?}" "${MQTT_RIG_PASSWORD:?}" >passwords
mosquitto_passwd -U passwords
# Mosquitto wants to own these files, which a read-only mount cannot give it.
cat /mosquitto/config/acl >acl
chown "$(stat -c %u:%g .)" passwords acl
exec mosquitto -c /mosquitto/config/mosquitto.conf
