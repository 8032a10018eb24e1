"""`snapshot` and `diff` on homes written by hand. tests/e2e has one that Hermes made."""

import json
import shutil
import zipfile

import pytest
import yaml
from typer.testing import CliRunner

from hermes_trials.app import build_app
from hermes_trials.inputs import limits
from hermes_trials.inputs.versions import load_version
from trials_shared.manifest import manifest

CONFIG = """
    model: {default: m, provider: custom, base_url: "http://127.0.0.1:1/v1", api_key: CANARY-1}
    fallback_providers: [{provider: deepseek, model: d}, {provider: nous, model: n}]
    terminal: {backend: ssh, timeout: 90}
    platform_toolsets: {cli: [terminal], telegram: [web, memory]}
    agent: {disabled_toolsets: [memory]}
    mcp_servers:
      shop: {command: shop, env: {SHOP_KEY: CANARY-2}}
      old: {command: old, enabled: false}
"""
JOB = {"id": "1", "name": "digest", "prompt": "Sum up.", "repeat": {"completed": 0}}


@pytest.fixture
def home(folder, monkeypatch):
    for name, content in {
        "config.yaml": CONFIG,
        "SOUL.md": "Be kind.\n",
        ".env": "BOT_TOKEN=CANARY-3",
        ".update_check": '{"ts": 1, "ver": "0.18.2"}',
        "auth.json": '{"access_token": "CANARY-4"}',
        "sessions/1.json": "CANARY-5",
        "downloads/a.txt": "CANARY-6",
        "memories/USER.md": "Their bot is CANARY-3.",
        "skills/shop/refunds/SKILL.md": "Refund.",
        "skills/shop/refunds/scripts/run.sh": "true",
        "cron/jobs.json": json.dumps({"jobs": [JOB]}),
        "profiles/work/SOUL.md": "Be brief.\n",
    }.items():
        folder.write(f"home/{name}", content)
    (folder.path / "home/skills/shop/refunds/scripts/run.sh").chmod(0o755)
    monkeypatch.chdir(folder.path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("HERMES_HOME", "home")
    return folder.path / "home"


def command(line):
    result = CliRunner().invoke(build_app(), line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files_in(path):
    return {str(it.relative_to(path)): it.read_bytes() for it in path.rglob("*") if it.is_file()}


def test_a_home_becomes_a_version_without_its_secrets(folder, home):
    before = files_in(home)
    printed = command("snapshot home -o out")
    written = files_in(folder.path / "out")
    assert files_in(home) == before
    assert "CANARY" not in printed + str(written)
    assert set(written) == {
        "version.yaml",
        "profile/config.yaml",
        "profile/SOUL.md",
        "profile/memories/USER.md",
        "profile/skills/shop/refunds/SKILL.md",
        "profile/skills/shop/refunds/scripts/run.sh",
        "profile/cron/jobs.json",
    }
    assert yaml.safe_load(written["version.yaml"]) == {
        "hermes": "0.18.2",
        "profile": "profile",
        "model": {
            "name": "m",
            "provider": "custom",
            "base_url": "http://127.0.0.1:1/v1",
            "api_key_env": "MODEL_API_KEY",
        },
        "providers": [
            {"base_url": "https://api.deepseek.com/v1", "api_key_env": "DEEPSEEK_API_KEY"}
        ],
    }
    for named in (".env", "auth.json", "sessions", "downloads", "shop.env.SHOP_KEY", "ssh", "nous"):
        assert named in printed


def test_use_a_new_key_and_a_backup_change_nothing(folder, home):
    command("snapshot home -o first")
    ran = JOB | {"last_status": "ok", "next_run_at": "soon", "repeat": {"completed": 4}}
    folder.write("home/cron/jobs.json", json.dumps({"jobs": [ran], "updated_at": "now"}))
    folder.write("home/config.yaml", CONFIG.replace("CANARY", "NEW") + "    onboarding: {seen: 1}")
    for name in ("state.db", "skills/.usage.json", "memories/USER.md.lock", "cron/output/1/a.md"):
        folder.write(f"home/{name}", "used")
    shutil.make_archive("backup", "zip", base_dir="home")
    command("snapshot home -o second")
    command("snapshot backup.zip -o third")
    first, second, third = (
        load_version(folder.path / name / "version.yaml", folder.blobs)
        for name in ("first", "second", "third")
    )
    assert manifest(first) == manifest(second) == manifest(third)
    assert third.profile["skills/shop/refunds/scripts/run.sh"].executable
    assert files_in(folder.path / "first") == files_in(folder.path / "third")


@pytest.mark.parametrize("source", ["work", "home/profiles/work", "backup.zip --profile work"])
def test_a_named_profile(folder, home, source):
    shutil.make_archive("backup", "zip", root_dir="home")
    command(f"snapshot {source} -o out --hermes 0.20")
    version = load_version(folder.path / "out/version.yaml", folder.blobs)
    assert (version.hermes, version.model) == ("0.20", "scripted")
    assert folder.contents(version.profile) == {"SOUL.md": b"Be brief.\n"}


@pytest.mark.parametrize(
    ("platform", "toolsets"), [("telegram", ["web", "shop"]), ("slack", ["hermes-slack", "shop"])]
)
def test_a_platforms_toolsets(folder, home, platform, toolsets):
    command(f"snapshot home -o out --platform {platform}")
    assert load_version(folder.path / "out/version.yaml", folder.blobs).toolsets == toolsets


def test_a_provider_that_takes_a_login_is_reached_directly(folder, home):
    folder.write("home/config.yaml", "model: {default: m, provider: nous, base_url: 'https://n'}")
    command("snapshot home -o out")
    version = load_version(folder.path / "out/version.yaml", folder.blobs)
    assert (version.model, version.sandbox.network) == ("direct", True)


def test_a_link_to_elsewhere_is_listed_and_not_followed(folder, home):
    folder.write("shared/SKILL.md", "CANARY")
    (home / "skills/linked").symlink_to(folder.path / "shared")
    assert "skills/linked" in command("snapshot home -o out")
    assert "CANARY" not in str(files_in(folder.path / "out"))


def test_a_snapshot_is_replaced_only_when_asked(folder, home):
    command("snapshot home -o out")
    folder.write("out/suite.yaml", "mine")
    shutil.rmtree(home / "skills")
    assert "--force" in folder.refusal(command, "snapshot home -o out")
    assert (folder.path / "out/profile/skills").exists()
    command("snapshot home -o out --force")
    assert not (folder.path / "out/profile/skills").exists()
    assert {it.name for it in (folder.path / "out").iterdir()} == {
        "profile",
        "suite.yaml",
        "version.yaml",
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere -o out", "is no folder, zip or profile"),
        ("home/sessions -o out", "is no Hermes home"),
        ("home/SOUL.md -o out", "is no complete zip"),
        ("home -o home/out", "never written to"),
        ("work -o out", "add `--hermes RELEASE`"),
        ("home -o out --hermes newest", "--hermes takes a release"),
        ("home -o out --profile wrok", "did you mean 'work'?"),
        ("home -o out --platform telgram", "did you mean 'telegram'?"),
    ],
)
def test_bad_usage_writes_nothing(folder, home, arguments, cause):
    before = files_in(folder.path)
    assert cause in folder.refusal(command, f"snapshot {arguments}")
    assert files_in(folder.path) == before


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [
        ("manifest.json", 1, "is a quick backup"),
        ("skills/../../escape", 1, "a path outside itself"),
        ("skills/big", limits.MAX_FILE_BYTES + 1, "larger than the limit"),
        ("config.yaml/a", 1, "both a file and a folder"),
    ],
)
def test_a_bad_backup_is_refused(folder, home, member, size, cause):
    with zipfile.ZipFile("bad.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("config.yaml", "a: 1")
        archive.writestr(member, bytes(size))
    assert cause in folder.refusal(command, "snapshot bad.zip -o out --hermes 0.19.0")


def test_diff_shows_each_surface_and_the_lines_that_differ(folder, home):
    command("snapshot home -o a")
    shutil.copytree("a", "b")
    assert command("diff a/version.yaml b/version.yaml") == "The two versions are the same.\n"
    folder.write("b/profile/SOUL.md", "Be \x1b[31m[bold]firm.\n")
    folder.write("b/profile/skills/shop/refunds/logo.png", b"\0\1")
    line = "diff a/version.yaml b/version.yaml --change hermes=0.19.0"
    printed = command(line)
    assert "hermes  0.18.2 → 0.19.0\n" in printed
    assert "  -Be kind.\n  +Be \\x1b[31m[bold]firm.\n" in printed
    assert "+(2 bytes, " in printed
    found = json.loads(command(f"{line} --json -"))["changes"]
    assert [change["surface"] for change in found] == ["hermes", "skill:refunds", "soul"]
    assert found[2]["diff"].startswith("--- a/SOUL.md\n+++ b/SOUL.md\n@@ -1 +1 @@\n-Be kind.\n")
