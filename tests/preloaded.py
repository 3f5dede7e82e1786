"""Start `foldproof` commands from a process that has already imported the large libraries.

On the tests' small data, most of a stage's time goes on importing torch and pandas. The server
imports them once, and forks for each command. The fork takes the caller's arguments, folder,
environment and streams, and imports foldproof itself afresh.

    python preloaded.py serve SOCKET
    python preloaded.py call SOCKET [ARGUMENT ...]
"""

import gc
import json
import os
import socket
import sys
import traceback
from importlib import import_module

LIBRARIES = (
    "cv2",
    "faiss",
    "jinja2",
    "joblib",
    "pandas",
    "PIL.Image",
    "pydantic.main",
    "ruamel.yaml",
    "scipy.ndimage",
    "scipy.sparse.csgraph",
    "sklearn.metrics",
    "torch._dynamo",
)
STREAMS = (0, 1, 2)


def serve(address):
    """Run the commands that arrive at the socket, until this process is ended."""
    listener = socket.create_server(address, family=socket.AF_UNIX)
    print("Listening", flush=True)
    for name in LIBRARIES:
        import_module(name)
    # A collection in a fork would copy every page that it walks.
    gc.freeze()
    while True:
        connection, _ = listener.accept()
        with connection:
            _, streams, _, _ = socket.recv_fds(connection, 1, len(STREAMS))
            request = json.loads(connection.makefile().readline())
            child = os.fork()
            if child == 0:
                run_command(request, streams)
            for stream in streams:
                os.close(stream)
            _, status = os.waitpid(child, 0)
            connection.sendall(str(os.waitstatus_to_exitcode(status)).encode())


def run_command(request, streams):
    """Take the caller's place, run its command, and end this process with the command's status."""
    status = 1
    try:
        for stream, number in zip(streams, STREAMS, strict=True):
            os.dup2(stream, number)
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["environment"])
        sys.argv = ["foldproof", *request["arguments"]]
        import_module("foldproof.cli.main").main()
    except SystemExit as finished:
        status = finished.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def call(address, *arguments):
    """Have the server run `foldproof` with the arguments, and return its status."""
    request = {
        "folder": os.path.realpath("."),
        "environment": dict(os.environ),
        "arguments": arguments,
    }
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"\0"], STREAMS)
        connection.sendall(json.dumps(request).encode() + b"\n")
        return int(connection.makefile().read())


if __name__ == "__main__":
    sys.exit({"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:]))
