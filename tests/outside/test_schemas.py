"""The installed JSON Schemas take every file that Passforge brings or writes, and refuse what it refuses."""

import json
import subprocess
from pathlib import Path

import passforge
import pytest
from jsonschema import Draft202012Validator

PREFIX, SOURCE = passforge.prefix(), Path(__file__).parents[2]
EXAMPLE = PREFIX / "share/passforge/examples/tiny_det"
KINDS = ("manifest", "pipeline", "target", "forms", "meta")
FOLDERS = ("plugins", "examples", "sdk/templates", "tests/plugins", "tests/stored/1")
FILES = sorted(file for folder in FOLDERS for file in (SOURCE / folder).glob("*/**/*.json"))
FILES += sorted(PREFIX.glob("lib/passforge/*/plugin.json"))  # with the lists that the build adds
ABI = {"abi": {"major": 1, "minor": 0}, "library": "/dev/null"}


def validator(kind):
    schema = json.loads((PREFIX / f"share/passforge/schemas/{kind}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def command(*words):
    return subprocess.run([PREFIX / "bin/passforge", *words], capture_output=True, text=True)


def test_bundled_files_are_valid():
    validators, seen = {kind: validator(kind) for kind in KINDS}, set()
    for file in FILES:
        content = json.loads(file.read_text())
        kind = next(kind for kind in KINDS if kind in content)
        assert not [error.message for error in validators[kind].iter_errors(content)], file
        seen.add(kind)
    assert seen == set(KINDS)


@pytest.mark.parametrize(
    "words",
    [
        ["decompose", "--parts", "3", "--chain", "--capture"],
        ["decompose", "--parts", "2", "--no-run", "--target", "openvino"],
        ["decompose", "--around", "batch_norm"],
        ["bisect", "--check", "grep -qv sigmoid {} && ! grep -q sigmoid {}", "--format", "pfir"],
    ],
)
def test_written_metas_are_valid_and_damaged_ones_are_not(words, tmp_path):
    done = command(*words, EXAMPLE, "-o", tmp_path)
    metas = [json.loads(file.read_text()) for file in tmp_path.rglob("meta.json")]
    assert done.returncode == 0 and metas, done.stderr
    for meta in metas:
        validator("meta").validate(meta)
        for damage in ({"meta": 2}, {"range": [1]}, {"outputs": [meta["outputs"][0] | {"dtype": "f32"}]}):
            assert not validator("meta").is_valid(meta | damage)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("manifest", {}),
        ("manifest", {"name": "mine", "manifest": 2}),
        ("manifest", {"name": "mine", "pases": []}),
        ("manifest", {"name": "mine", "passes": ["needs_a_library"]}),
        ("manifest", {"name": "mine", "pipelines": [{"name": "has_no_file"}]}),
        ("manifest", {"name": "mine", "passes": [{"name": "p", "options": [{"name": "no_default"}]}], **ABI}),
        ("manifest", {"name": "mine", "lowerings": ["cpu"], **ABI}),
        ("pipeline", {}),
        ("pipeline", {"steps": [3]}),
        ("pipeline", {"steps": [{"pass": "toposort", "option": {}}]}),
        ("pipeline", {"steps": [{"repeat": ["toposort"], "max_rounds": 0}]}),
        ("pipeline", {"steps": [{"repeat": [{"include": 1}]}]}),
        ("target", {}),
        ("target", {"format": "legacy", "version": 0}),
        ("target", {"format": "legacy", "ops": ["two words"]}),
        ("target", {"format": "legacy", "witout": []}),
    ],
)
def test_the_schema_and_the_command_both_refuse(kind, content, tmp_path):
    content, file = {kind: 1} | content, tmp_path / "plugin.json"
    assert not validator(kind).is_valid(content)
    file.write_text(json.dumps(content))
    if kind == "manifest":
        listed = command("plugins", "--plugin-path", tmp_path).stdout
        assert "plugin.json: " in listed and "is missing" not in listed
    else:
        done = command("opt", EXAMPLE, "-o", tmp_path / "out.pdmodel", f"--{kind}", file)
        assert done.returncode == 1 and str(file) in done.stderr
