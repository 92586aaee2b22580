#!/bin/sh
# Serves the newest version in a folder that `keras-dmn export` wrote, on this machine only.
# The image is built for x86-64.
set -eu
case "$#:${2-}" in
    1:) batching=true ;;
    2:--no-batching) batching=false ;;
    *) echo "Usage: serve.sh DIR [--no-batching]" >&2; exit 2 ;;
esac
models=$(cd "$1" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
set --
if $batching; then
    set -- --enable_batching --batching_parameters_file=/batching.txt
fi
exec docker run --rm --platform linux/amd64 -p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501 \
    -v "$models:/models/dmn:ro" -v "$here/batching.txt:/batching.txt:ro" -e MODEL_NAME=dmn \
    tensorflow/serving:2.21.0 "$@"
