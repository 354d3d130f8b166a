"""A `cdib serve` on loopback, for the tests."""

import http.client
import json
import os
import socket
import subprocess
import time
from urllib.parse import urlsplit

from conftest import COMMAND


def eventually(holds):
    for _ in range(6000):
        if holds():
            return
        time.sleep(0.01)
    raise AssertionError("it never came true")


class Server:
    def __init__(self, *arguments, **environment):
        line = [COMMAND, "serve", *map(str, arguments), "--port=0", "--threads=2"]
        self.process = subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
        self.url = self.process.stdout.readline().strip()
        self.address = ("127.0.0.1", urlsplit(self.url).port)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """A sanitizer's finding shows in the exit code."""
        was_running = self.process.poll() is None
        self.process.terminate()
        self.process.communicate()
        assert failure or not was_running or self.process.returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            answer = connection.getresponse()
            text = answer.read().decode()
        finally:
            connection.close()
        return answer.status, json.loads(text) if answer.headers["Content-Type"] == "application/json" else text

    def post(self, path, **body):
        status, answer = self.ask("POST", path, body)
        assert status == 200, answer
        return answer

    def metric(self, name):
        lines = self.ask("GET", "/metrics")[1].splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"cdib_{name} "))

    def begin(self, text):
        connection = socket.create_connection(self.address, timeout=60)
        connection.sendall(text)
        return connection


def answer_on(connection):
    with connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)
