"""Stands in for adb: `shell` goes through a real sh, and /data/local/tmp is a scratch folder.

STAND_IN_DEVICE names a folder. In it, `devices` holds what `adb devices` lists, `tmp` is the device's
folder, `sys` its /sys, `logcat` its log, and `calls` gets a line for each call. With a file `old` there,
the shell returns 0 whatever happens, as an old device's does, and the log cannot be cleared.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

DEVICE = Path(os.environ["STAND_IN_DEVICE"])


def local(text):
    return text.replace(" /sys/", f" {DEVICE}/sys/").replace("/data/local/tmp", str(DEVICE / "tmp"))


def main(words):
    with (DEVICE / "calls").open("a") as calls:
        print(json.dumps(words), file=calls)
    listed = (DEVICE / "devices").read_text()
    if words[0] == "devices":
        print(f"* daemon started successfully\nList of devices attached\n{listed}")
        return 0
    if words[0] == "connect":
        address = words[1] if ":" in words[1] else f"{words[1]}:5555"
        print(f"connected to {address}" if address in listed else f"failed to connect to {address}")
        return 0
    flag, serial, command, *rest = words
    assert flag == "-s"
    if f"{serial}\tdevice" not in listed:
        return f"adb: device '{serial}' not found"
    if command in ("push", "pull"):
        source, target = (local(rest[0]), rest[1]) if command == "pull" else (rest[0], local(rest[1]))
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        return 0
    if command == "logcat":
        if rest == ["-c"]:
            if (DEVICE / "old").exists():
                return "failed to clear the 'main' log"
            (DEVICE / "logcat").write_text("")
        print("".join(line for line in (DEVICE / "logcat").open() if f" {rest[-1]}" in line), end="")
        return 0
    # Like adb, join the words unquoted. Like a device's, the shell outlives a killed adb.
    script = 'getprop() { echo "stand-in $1"; }; ' + local(" ".join(rest))
    status = subprocess.run(["sh", "-c", script], start_new_session=True, stdin=subprocess.DEVNULL).returncode
    return 0 if (DEVICE / "old").exists() else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
