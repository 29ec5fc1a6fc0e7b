"""Print each dependency of crmpy and its extras at its declared minimum, as pip constraints."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + [
    it for extra in extras.keys() - {"dev", "fuzz"} for it in extras[extra]
]:
    name, has_minimum, rest = requirement.partition(";")[0].replace("==", ">=").partition(">=")
    if not has_minimum:
        raise SystemExit(f"pyproject.toml declares no minimum for {requirement}")
    print(f"{name}=={rest.partition(',')[0]}")
