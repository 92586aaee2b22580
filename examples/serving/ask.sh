#!/bin/sh
# Asks the server that serve.sh started.
curl http://127.0.0.1:8501/v1/models/dmn:predict -d '{"instances": [{
    "story": "Zoë picked up the kettle. Zoë went to the attic.",
    "question": "Where is the kettle?"
}]}'
