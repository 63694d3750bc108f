"""What a newcomer runs first."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from deploy.stack import Stack
from tests.support.platform import Platform
from tests.support.product import customer, json_lines

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path, tiny_encoder):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as files:
        files.extractall(site := tmp_path / "site")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    output = subprocess.check_output(
        [sys.executable, "-c", "import workers.cli as cli; print(cli.__file__); cli.main()", "demo"],
        env=os.environ | {"PYTHONPATH": str(site), "CUECARD_ENCODER": str(tiny_encoder)},
        cwd=elsewhere,
        text=True,
    )
    assert output.startswith(str(site))
    assert "im <NAME>, order <ORDER_ID>, <EMAIL>" in output
    assert "refunds / status" in output
    support, shopping = output.split("A shopping dialog")
    assert support.count("  3. ") == support.count(" ms\n") == 3
    assert "?\n  1. " in shopping
    assert "in your price range" in shopping
    assert not any(elsewhere.iterdir())


@pytest.mark.usefixtures("postgresql")
def test_make_up_runs_a_stack_that_make_backfill_fills_and_make_down_ends(tmp_path):
    def make(*arguments):
        command = [
            "make",
            "--silent",
            "--assume-old=install",
            f"BIN={Path(sys.executable).parent}",
            f"STACK={tmp_path}",
        ]
        return subprocess.check_output([*command, *arguments], cwd=ROOT, text=True)

    (path := tmp_path / "it's `a` file.jsonl").write_text(json_lines([{"messages": [customer("hello")]}]))
    stack = Stack(tmp_path)
    daemons = [stack.broker.daemon, stack.database.daemon, *(worker.daemon for worker in stack.workers)]
    try:
        make("up")
        assert all(daemon.process for daemon in daemons)
        assert make("backfill", f"SRC={path}").startswith("1 chats stored")
        platform = Platform(stack.broker.url)
        assert platform.ask(type="classify", id="r", messages=[]) == {"id": "r", "issue": None}
        platform.close()
    finally:
        make("down")
        stack.database.erase()
    assert not any(daemon.process for daemon in daemons)
