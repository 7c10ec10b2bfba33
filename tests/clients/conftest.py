"""Checks of llama-server with real clients and a real model. They are slow and download, so CTest leaves them out.

usage: pip install pytest openai anthropic playwright && pytest tests/clients

LLAMA_ARG_MODEL or LLAMA_ARG_HF_REPO chooses the model. The page's checks need Chromium on the PATH.
"""

import os
import subprocess
from pathlib import Path

import pytest

SERVER = Path(__file__).parents[2] / "build" / "bin" / "llama-server"


@pytest.fixture(scope="session")
def url():
    environment = {"LLAMA_ARG_HF_REPO": "HuggingFaceTB/SmolLM2-360M-Instruct", **os.environ}
    if "LLAMA_ARG_MODEL" in environment:
        del environment["LLAMA_ARG_HF_REPO"]
    command = [SERVER, "--port", "0", "--temp", "0", "--describe-tools", "--api-key", "secret", "--alias", "model"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        yield next(line.split()[-1] for line in server.stderr if line.startswith("Listening on"))
        server.terminate()
    assert server.returncode == 0
