"""Starts `research-agent serve` for a test."""

import contextlib
import os
import re
import subprocess
import threading

from conftest import COMMAND
from servers import answering


@contextlib.contextmanager
def serving(*flags, **env):
    """Gives the link that it prints."""
    command = [*COMMAND, "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | env) as server:
        try:
            yield re.search(r"http://\S+$", server.stderr.readline())[0]
        finally:
            server.terminate()
            assert not re.search("Traceback|A request failed|broke off", server.communicate(timeout=30)[1])


def hold_the_verifier(model, script=None):
    """Until the event that it returns is set."""
    gate, script = threading.Event(), script or answering()
    model.script = lambda asked: (asked.role == "decide" or gate.wait(60)) and script(asked)
    return gate
