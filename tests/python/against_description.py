"""Schemathesis draws requests from the server's own description. `./run test server` runs this."""

import subprocess
import sys
from pathlib import Path

from server import Server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,"
    "negative_data_rejection,ignored_auth"
)


def test_no_answer_breaks_the_description(model_file, shop_csv, items, tmp_path):
    items.to_csv(tmp_path / "items.csv", index=False)
    # Its own list of refusals lacks 413.
    (tmp_path / "schemathesis.toml").write_text('[checks.negative_data_rejection]\nexpected-statuses = ["4xx"]\n')
    with Server(model_file, "--histories", shop_csv, "--items", tmp_path / "items.csv", CDIB_TOKEN="secret") as server:
        options = [f"--checks={CHECKS}", "--seed=1", "--max-examples=100", "--header=Authorization: Bearer secret"]
        tool = Path(sys.executable).with_name("schemathesis")
        subprocess.run([tool, "run", f"{server.url}/openapi.json", *options], check=True, cwd=tmp_path)
