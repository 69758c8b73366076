#!/bin/sh
# Writes .env beside this script, with a new random value for each secret that compose.yaml asks for.
set -eu
cd "$(dirname "$0")"
if [ -e .env ]; then
    echo "$PWD/.env exists, and the volumes may hold its passwords; it is left as it is" >&2
    exit 1
fi
umask 077
for name in $(sed -n 's/.*\${\([A-Z_]*\):?.*/\1/p' compose.yaml | sort -u); do
    echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >.env
echo COMPOSE_PROJECT_NAME=twin >>.env
echo "Wrote $PWD/.env"
