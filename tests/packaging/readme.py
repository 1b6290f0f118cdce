"""Runs the README's Python examples and `cambio` commands as they stand, with the installed package, in this folder."""

import re
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def serve(command):
    with subprocess.Popen([*command, "--no-open", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for path, words in {"": b"<title>", "static/main.js": b"import "}.items():
                with direct.open(address + path) as page:
                    assert words in page.read()
                    assert page.headers.get_content_type() in ("text/html", "text/javascript")
        finally:
            server.terminate()


def play(command):
    """It tries these moves in turn until the round is over."""
    typed = "call\npass\ndraw\ndiscard\n0\n1.0\n" * 100
    played = subprocess.run(command, input=typed, stdout=subprocess.PIPE, text=True, check=True)
    print(played.stdout[-600:], flush=True)
    assert "You left the table" not in played.stdout


def run(command):
    subprocess.run(command, check=True)


for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", README, re.DOTALL | re.MULTILINE):
    if language == "python":
        print(block, flush=True)
        run([sys.executable, "-c", block])
    else:
        for line in re.findall(r"^cambio .*", block, re.MULTILINE):
            print(f"> {line}", flush=True)
            command = shlex.split(line, comments=True)
            {"serve": serve, "play": play}.get(command[1], run)(command)
print("the README's commands: passed")
