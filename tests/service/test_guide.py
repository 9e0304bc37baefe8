"""The guide's requests get the answers that it shows."""

import doctest
import json
import re
import shlex
from pathlib import Path

import pusu
from pusu.errors import quietly
from tests.service.serving import TOKEN, serving

ROOT = Path(__file__).parents[2]
REQUEST = re.compile(r"^\$ (curl .*)\n((?:[{ ].*\n)+)", re.MULTILINE)


def test_the_requests_of_the_guide(tmp_path):
    requests = REQUEST.findall((ROOT / "docs" / "serving.md").read_text("utf-8"))
    assert len(requests) == 4
    with quietly():
        model = pusu.train(ROOT / "examples" / "penguins.csv", "species", missing="NA")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    with serving(model, tmp_path, learn=True, token=TOKEN) as client:
        for command, shown in requests:
            _, address, *_, body = shlex.split(command)
            reply = client.post(address.removeprefix("localhost:8000"), body.encode())
            answer = json.dumps(reply.content)
            assert doctest.OutputChecker().check_output(shown, answer, flags), answer
