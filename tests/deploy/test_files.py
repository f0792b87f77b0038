"""The files in deploy/ keep in step with Baton's commands, variables and routes. No container or unit is run."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import click
import orjson
import pytest
import yaml
from django.urls import resolve

from tests.live import free_port
from tracker.cli.main import main
from tracker.client.environment import DEFAULT_URL
from tracker.server import supervisor
from tracker.server.database_url import connection_from

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
COMPOSE = (ROOT / "deploy/compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
UNITS = {path.name: path.read_text() for path in (ROOT / "deploy/systemd").glob("*.service")}
MANUAL = (ROOT / "docs/deploying.md").read_text()


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def setting(unit, name):
    return re.search(rf"^{name}=(.*)", UNITS[unit], re.MULTILINE)[1]


def parsed(name, *arguments):
    """The command's parameters. Raises if Baton would refuse them."""
    command = main.get_command(click.Context(main), name)
    assert command, f"there is no `baton {name}`"
    return command.make_context(name, list(arguments)).params


@pytest.mark.parametrize("unit", UNITS)
def test_a_unit_runs_a_real_command_and_not_as_root(unit):
    words = re.search(r"/opt/baton/bin/baton ([^'\n]*)", setting(unit, "ExecStart"))[1]
    examples = dict(re.findall(r'([A-Z_]+)="([^"]*)"', MANUAL))
    assert parsed(*shlex.split(re.sub(r"\$\$\(.*\)", "1", re.sub(r"\$([A-Z_]+)", lambda it: examples[it[1]], words))))
    assert re.search(rf"useradd .* {setting(unit, 'User')}$", MANUAL, re.MULTILINE)


def test_every_variable_is_one_that_baton_reads():
    named = set(re.findall(r"\b(?:BATON_|DATABASE_)[A-Z_]+", " ".join([DOCKERFILE, COMPOSE, MANUAL, *UNITS.values()])))
    source = " ".join(path.read_text() for path in (ROOT / "tracker").rglob("*.py"))
    assert named and {name for name in named if f'"{name}"' not in source} == set()


def test_the_ports_agree():
    served = parsed(*orjson.loads(instructions("CMD")[0]))
    assert (served["host"], instructions("EXPOSE")) == ("0.0.0.0", [str(served["port"])])
    assert f"'127.0.0.1', {served['port']}," in instructions("HEALTHCHECK")[0]
    assert SERVICES["baton"]["ports"] == [f"{urlsplit(DEFAULT_URL).netloc}:{served['port']}"]
    assert f"BATON_URL=http://127.0.0.1:{parsed('serve')['port']}\n" in UNITS["baton-team@.service"]


def test_the_health_check_asks_the_real_route_and_fails_without_a_server():
    _, *arguments = orjson.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])
    assert resolve(re.search(r"'GET', '(.*?)'", arguments[-1])[1]).func.__name__ == "health"
    unused = [each.replace("3100", str(free_port())) for each in arguments]
    done = subprocess.run([sys.executable, *unused], capture_output=True, text=True)
    assert done.returncode == 1 and "ConnectionRefusedError" in done.stderr


def test_the_image_is_built_from_all_that_the_package_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = {name.removesuffix("*") for name in project["tool"]["setuptools"]["packages"]["find"]["include"]}
    copied = {path for line in instructions("COPY") if not line.startswith("--from") for path in line.split()[:-1]}
    allowed = re.findall("^!(.*)", (ROOT / "deploy/Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert (
        copied == set(allowed) == {*packages, project["project"]["readme"], "pyproject.toml", "requirements/base.txt"}
    )
    assert orjson.loads(instructions("ENTRYPOINT")[0]) == list(project["project"]["scripts"])


def test_compose_leads_to_its_database_with_no_default_secret(monkeypatch):
    baton, database = SERVICES["baton"]["environment"], SERVICES["database"]["environment"]
    monkeypatch.setenv("DATABASE_URL", baton["DATABASE_URL"])
    url = connection_from("DATABASE_URL")
    assert (url["host"], url["user"], url["dbname"]) == ("database", database["POSTGRES_USER"], database["POSTGRES_DB"])
    assert "password" not in url and "ports" not in SERVICES["database"]
    assert baton["PGPASSWORD"] == database["POSTGRES_PASSWORD"] and baton["PGPASSWORD"].startswith(
        "${POSTGRES_PASSWORD:?"
    )


def test_the_data_directory_outlives_the_server():
    directory = re.search(r"BATON_DATA_DIR=(\S+)", DOCKERFILE)[1]
    assert (instructions("VOLUME"), SERVICES["baton"]["volumes"]) == ([directory], [f"data:{directory}"])
    for unit in "baton.service", "baton-backup.service":
        assert setting(unit, "Environment") == f"BATON_DATA_DIR=/var/lib/{setting(unit, 'StateDirectory').split()[0]}"


def test_the_server_is_given_the_time_that_it_takes_to_stop():
    allowed = SERVICES["baton"]["stop_grace_period"].removesuffix("s"), setting("baton.service", "TimeoutStopSec")
    assert min(map(int, allowed)) > supervisor.STOP_SECONDS
