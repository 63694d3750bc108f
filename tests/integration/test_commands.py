import json
import os
import subprocess
import sys

import jsonschema
import pytest

from deploy.stack import CUECARD
from tests.support.product import Product, customer, json_lines


@pytest.fixture
def empty(tmp_path):
    return Product(tmp_path / "home")


def test_anonymize_prints_chats_with_spans_and_stores_nothing(empty):
    chat = {"id": "c1", "names": ["Zubeldia"], "note": "raw", "messages": [customer("😀 zubeldia, a@example.com")]}
    output = json.loads(empty.run("anonymize", "--spans", "-", stdin=json_lines([chat])).stdout)
    spans = [{"start": 2, "end": 10, "kind": "name"}, {"start": 12, "end": 25, "kind": "email"}]
    assert output == {"id": "c1", "messages": [customer("😀 <NAME>, <EMAIL>", spans=spans)]}
    assert not empty.settings.home.exists()


def test_with_no_model_the_error_names_the_command_and_the_issue_is_null(empty):
    suggested, named = empty.pipe(*({"type": kind, "messages": [customer("hi")]} for kind in ("suggest", "classify")))
    assert suggested["error"]["code"] == "no_model"
    assert "`cuecard train`" in suggested["error"]["message"]
    assert named == {"id": "r1", "issue": None}


def test_pipe_answers_each_line_before_the_next_is_written(empty):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | empty.environment, "bufsize": 0}
    with subprocess.Popen([CUECARD, "pipe"], **options) as pipe:
        for line, expected in [(b"{", None), (b'\n{"type":"close","id":7,"conversation_id":1}', 7)]:
            pipe.stdin.write(line + b"\n")
            assert json.loads(pipe.stdout.readline())["id"] == expected
    assert pipe.returncode == 0


def test_the_schema_describes_real_requests_and_replies(trained_shop):
    schema = json.loads(trained_shop.run("schema").stdout)
    request, reply = (
        jsonschema.Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": schema["$defs"]})
        for name in ("Request", "Reply")
    )
    common = {"id": "s", "conversation_id": "schema", "messages": [customer("no refund yet")], "candidates": ["Hello"]}
    requests = [common | {"type": kind} for kind in ("append", "classify", "suggest", "score", "close", "dance")]
    assert [request.is_valid(document) for document in requests] == [True] * 5 + [False]
    assert all(reply.is_valid(document) for document in trained_shop.pipe(*requests))


def test_chat_shows_suggestions_and_sends_the_chosen_one(trained_shop):
    output = trained_shop.run("chat", stdin="I was charged twice for one order.\n1\n").stdout.splitlines()
    assert "billing / charged_twice" in output[0]
    assert output[1].endswith(output[-1].removeprefix("agent:"))


@pytest.mark.parametrize(
    ("arguments", "settings", "remedy"),
    [
        (["train"], {}, "cuecard ingest"),
        (["evaluate"], {}, "cuecard train"),
        (["evaluate", "--report", "nowhere/report.html"], {}, "cannot write nowhere/report.html"),
        (["worker", "ingest"], {}, "CUECARD_BROKER_URL"),
        (["ingest", "nowhere.jsonl"], {}, "check the path"),
        (["ingest", "-"], {"database_url": "mysql://u:hunter2@h/d"}, "CUECARD_DATABASE_URL"),
        (["pipe"], {"broker_url": "redis://:hunter2@h"}, "CUECARD_BROKER_URL"),
    ],
)
def test_a_failure_is_one_line_with_its_remedy(arguments, settings, remedy, tmp_path):
    [line] = Product(tmp_path, **settings).run(*arguments, status=1).stderr.splitlines()
    assert remedy in line
    assert "hunter2" not in line


def test_a_usage_error_is_one_line_too(empty):
    [line] = empty.run("worker", status=2).stderr.splitlines()
    assert "ingest, classifier, ranker" in line


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import workers.cli", {"sqlalchemy", "numpy", "celery"}),
        ("Installation(Settings.from_environment()).pipeline(['ingest']).warm_up()", {"torch", "onnxruntime"}),
        ("Installation(Settings.from_environment()).pipeline().warm_up()", {"sklearn", "transformers"}),
    ],
)
def test_a_process_loads_only_what_it_needs(program, unwanted, trained_shop):
    imports = "from workers.installation import Installation, Settings; " if "Installation" in program else ""
    command = [sys.executable, "-c", f"import sys; {imports}{program}; print(*sys.modules)"]
    loaded = subprocess.check_output(command, env=os.environ | trained_shop.environment, text=True).split()
    assert "shared.errors" in loaded
    assert not unwanted.intersection(loaded)
