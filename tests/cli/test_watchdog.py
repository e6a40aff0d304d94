import subprocess
import sys

# A handler that does nothing stands for a library's long step, during which none is run.
DEAF_COMMAND = """
import signal, sys, time, types
from pnn_fast.atomic import replacing
from pnn_fast.cli import main

def schemes(arguments):
    signal.signal(signal.SIGINT, lambda *_: None)
    with replacing("kept.csv") as draft:
        draft.write_text("half")
        signal.raise_signal(signal.SIGINT)
        time.sleep(30)

sys.modules["pnn_fast.cli.commands"] = types.SimpleNamespace(schemes=schemes)
main()
"""


def test_a_command_that_does_not_notice_ctrl_c_is_ended_with_nothing_half_written(tmp_path):
    (kept := tmp_path / "kept.csv").write_text("earlier")
    command = [sys.executable, "-c", DEAF_COMMAND, "schemes"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "earlier"
