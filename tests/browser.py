"""Headless Chromium, driven through its DevTools pipe."""

import itertools
import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --remote-debugging-pipe"
)


class Page:
    """One tab. `events` holds all that the browser has said unasked."""

    def __init__(self, process):
        self._process, self._numbers = process, itertools.count(1)
        self._unread, self._session, self.events = b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Network", "Log":
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        message = {"id": next(self._numbers), "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        return self._until(lambda answer: answer.get("id") == message["id"])["result"]

    def open(self, path, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        if not self.seen("Page.loadEventFired"):
            self._until(lambda event: event.get("method") == "Page.loadEventFired")

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def _until(self, wanted):
        while True:
            while b"\0" not in self._unread:
                assert select.select([self._process.stdout], [], [], 120)[0], "Chromium does not answer"
                chunk = self._process.stdout.read(1 << 20)
                assert chunk, "Chromium has ended"
                self._unread += chunk
            text, _, self._unread = self._unread.partition(b"\0")
            if wanted(message := json.loads(text)):
                return message
            self.events.append(message)


@contextmanager
def browser(profile):
    flags = [*_FLAGS.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *flags]  # its pipe is 3 and 4
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
