"""What several test files need."""

import io
import json
import os
import socket
import subprocess
import sys
import tarfile


def plain(dataset):
    """Returns a dataset's examples as dicts of Python values."""

    def convert(value):
        if isinstance(value, bytes):
            return value.decode()
        return [convert(item) for item in value] if hasattr(value, "__len__") else int(value)

    return [{k: convert(v) for k, v in example.items()} for example in dataset.as_numpy_iterator()]


def json_lines(examples):
    return "".join(json.dumps(example) + "\n" for example in examples)


def babi_text(stories, place):
    return "".join(
        f"1 Ada{n} ran to the {place}.\n2 Where is Ada{n}? \t{place}\t1\n"
        f"3 Ada{n} took the key.\n4 Where is the key?\t{place}\t3 1\n"
        for n in range(stories)
    )


def babi_archive():
    """Returns a .tar.gz with all 20 tasks, in which every answer names the file that it is in."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for folder, stories in [("en", 10), ("en-10k", 20)]:
            for task in range(1, 21):
                for part in ("train", "test"):
                    text = babi_text(stories, f"{folder}-{task}-{part}").encode()
                    member = tarfile.TarInfo(f"tasks_1-20_v1-2/{folder}/qa{task}_name_{part}.txt")
                    member.size = len(text)
                    archive.addfile(member, io.BytesIO(text))
    return buffer.getvalue()


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def start_command(*arguments, **variables):
    """Starts `keras-dmn` in a new process, with more environment variables."""
    return subprocess.Popen(
        [sys.executable, "-m", "keras_dmn_cli", *map(str, arguments)],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes):
    """Returns each process's standard output, once all have succeeded."""
    try:
        results = [process.communicate(timeout=900) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes), results
    return [output for output, _ in results]


def run_python(code, *arguments, **variables):
    """Returns what `code` prints in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
