"""What the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import time


def median_seconds(function, repeats):
    """Times `function` after one call that warms it up."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_new_process(script, *arguments):
    """Returns the JSON that a script prints last."""
    command = [sys.executable, script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout.splitlines()[-1])


def keras_dmn_command(*arguments):
    return [sys.executable, "-m", "keras_dmn_cli", *map(str, arguments)]


def peak_megabytes(command):
    """Runs a command, and returns the most memory that it had resident. Needs Linux."""
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return round(usage.ru_maxrss / 1024)


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
