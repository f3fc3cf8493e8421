"""The runner that gpu-check uses loses one test to a hang or a crash, and not the run."""

import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).parents[2] / "scripts/run_gtests.py"

# Speaks as a GoogleTest program does.
PROGRAM = """
import os, sys, time
if sys.argv[1] == "--gtest_list_tests":
    print("Suite.\\n  Passes\\n  Hangs\\n  Crashes\\n  Fails\\n  Skips\\n  Last  # GetParam() = 1")
    sys.exit()
for name in sys.argv[-1].partition("=")[2].split(":"):
    print("[ RUN      ]", name, flush=True)
    if name == "Suite.Hangs":
        time.sleep(1000)
    if name == "Suite.Crashes":
        os._exit(134)
    if name == "Suite.Fails":
        print("[  FAILED  ]", name, "(0 ms)")
        print("[ RUN      ] Suite.Last\\n[  SKIPPED ] Suite.Last (0 ms)")
        sys.exit(1)
    print("[  SKIPPED ]" if name == "Suite.Skips" else "[       OK ]", name, "(0 ms)")
"""


def test_later_tests_still_run(tmp_path):
    program = tmp_path / "program"
    program.write_text(f"#!{sys.executable}{PROGRAM}")
    program.chmod(0o755)
    command = [sys.executable, RUNNER, "--seconds", "3", program]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stdout.splitlines()[-4:] == [
        "failed, crashed or hung: Suite.Hangs",
        "failed, crashed or hung: Suite.Crashes",
        "failed, crashed or hung: Suite.Fails",
        "2 passed, 1 skipped, 3 failed",
    ]
