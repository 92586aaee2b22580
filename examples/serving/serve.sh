#!/bin/sh
# Serves the newest version in a folder that `keras-dmn export` wrote, on this machine only.
# Usage: serve.sh DIR
set -eu
models=$(cd "$1" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
exec docker run --rm -p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501 \
    -v "$models:/models/dmn:ro" -v "$here/batching.txt:/batching.txt:ro" -e MODEL_NAME=dmn \
    tensorflow/serving --enable_batching --batching_parameters_file=/batching.txt
