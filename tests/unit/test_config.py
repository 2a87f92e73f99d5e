import os
import traceback

import pytest

from bus.messages.base import Data
from bus.messages.conversation import Budget
from persistence.errors import ConfigError
from persistence.settings.budget import parse_budget
from persistence.settings.models import (
    MissingKey,
    key_variables,
    load_keys,
    load_models,
    model_for,
    require_keys,
    save_key,
    saved_keys,
)
from persistence.settings.project_file import parse_project_file
from persistence.settings.validation import read_yaml
from ui.tui.preferences import Preferences

LOCAL = 'providers:\n  local: {api: chat, base_url: "http://127.0.0.1:8080/v1", key_env: MY_KEY}\n'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AIR_HOME", str(tmp_path))
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    return tmp_path


def test_one_key_is_enough(monkeypatch):
    assert load_models().default == "anthropic/claude-opus-5-6"
    monkeypatch.setenv("OPENAI_API_KEY", " sk-1\n")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    settings = load_models()
    assert settings.default.startswith("openai/")
    assert settings.providers["openai"].base_url == "http://127.0.0.1:9/v1"
    assert load_keys(settings) == {"openai": "sk-1"}
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-2")
    assert load_models().default.startswith("anthropic/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(home, encoding):
    text = LOCAL + "default: local/通义/qwen\n"
    (home / "models.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_models().default == "local/通义/qwen"


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_comments_blank_sections_and_stray_tabs_change_nothing(home, encoding):
    text = "# 本地模型\n" + LOCAL + "\t\ndefault:\tlocal/qwen\t# 默认\nroles:\n  # main: fast\n"
    text = text.replace("api: chat", "api:\xa0Chat" if encoding == "utf-8" else "api: CHAT")
    (home / "models.yaml").write_bytes(text.encode(encoding))
    settings = load_models()
    assert (settings.default, settings.roles) == ("local/qwen", {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_an_editor_saves_it(encoding):
    text = '// ours\r\n{"build":\xa0{\r\n\t"command": "a // b,]", /* why\r\n */ },\r\n}'
    assert parse_project_file(text.encode(encoding)).build.command == "a // b,]"
    assert parse_project_file("// nothing".encode(encoding)) == parse_project_file(None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n"excused": ["slow"]}', ':2: unknown key `excused`. Write it as `"tests": {'),
        ('/* a\n*/ {"build": {\n\t"prest": "a"}}', ":3: unknown key `build.prest`"),
        ('{\n"biuld": {}}', ":2: unknown key `biuld`. Write `build`"),
        ('{"build": {}\n"tests": {}}', ":2: not JSON"),
        ('{"tests": {"excused": [\n"a",\n3]}}', ":3: `tests.excused.1`"),
        ('{"build": {},\n"build": {}}', ":2: `build` is given on line 1 too"),
    ],
)
def test_a_fault_in_json_has_its_line(text, words):
    with pytest.raises(ConfigError) as caught:
        parse_project_file(text.encode())
    assert f"project.json{words}" in str(caught.value)


@pytest.mark.parametrize("value", ['"{}', "*{}", "!{}", "{}: x", "[{}]", "\tx\n\t{}"])
def test_no_key_is_quoted_in_the_traceback_of_a_broken_file(home, value):
    key = "made-up-1234"
    (home / "keys.yaml").write_text(f"MY_KEY: {value.format(key)}\n")
    with pytest.raises(ConfigError, match=r"keys\.yaml:\d") as caught:
        saved_keys()
    assert key not in "".join(traceback.format_exception(caught.value))


def test_sound_preferences_count_and_the_rest_are_named(home):
    (home / "ui.json").write_text('{"theme": "light", // mine\n"hud": "big",\n"colour": 1}')
    preferences = Preferences.load()
    assert (preferences.theme, preferences.hud) == ("light", "essential")
    wrong, unknown = preferences.problems
    assert "ui.json:2: `hud` should be full" in wrong and "ui.json:3: unknown key" in unknown


def test_roles_tiers_and_the_choice(home):
    text = "fast: local/small\nroles: {reviewer: deep, debugger: openai/gpt-5.5}\n"
    (home / "models.yaml").write_text(LOCAL + text)
    settings = load_models("local/big")
    roles = ["main", "reviewer", "utility", "debugger"]
    models = ["local/big", "local/big", "local/small", "openai/gpt-5.5"]
    assert [model_for(settings, role) for role in roles] == models
    assert {"MY_KEY", "ANTHROPIC_API_KEY"} <= key_variables(settings)


def test_a_built_in_provider_can_be_amended(home):
    (home / "models.yaml").write_text("providers: {anthropic: {effort: high}}")
    provider = load_models().providers["anthropic"]
    assert (provider.effort, provider.key_env) == ("high", "ANTHROPIC_API_KEY")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("default: a/b\n\tfast: x", "models.yaml:2: "),
        ("\n\ndefualt: a/b", "models.yaml:3: unknown key `defualt`"),
        ("providers:\n  x:\n    api: chat\n    context: big", ":4: `providers.x.context`"),
        ("providers:\n  x:\n    apii: chat", ":3: unknown key `providers.x.apii`"),
        ("- a", "should be a mapping"),
        ("default: 2025-13-45", "in quotes"),
        ("roles:\n  reviwer: deep", ":2: `roles.reviwer`: Input should be 'main'"),
        ("roles: {reviewer: depe}", "unknown tier `depe`"),
        ("default: opus", "PROVIDER/MODEL"),
        ("fast: nobody/x", "Unknown provider `nobody`"),
        ("providers: {x: {api: chat}}\ndefault: x/y", "`base_url`"),
        ("providers: {x: {api: chat, base_url: 'localhost:80'}}\ndefault: x/y", "`base_url`"),
        ("default: 通义".encode("gbk"), ":1: this is in some other encoding. Save it as UTF-8"),
        ("fast: a/b\n\nfast: c/d", ":3: `fast` is given on line 1 too"),
        ("# a\nfast: 2025-13-45", "models.yaml:2: "),
        ("# a\nfast: a\x1bb", "models.yaml:2: there is a control character"),
        ("# a\nroles:\n  main: nobody/x", "models.yaml:3: Unknown provider"),
        ("default: x/y\nproviders:\n x:\n  api: chat\n  base_url: a", "yaml:5: Provider `x`"),
        ("provders:", ":1: unknown key `provders`"),
        ("[" * 600, "too deep"),
    ],
)
def test_a_fault_is_one_line(home, text, words):
    (home / "models.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(ConfigError) as caught:
        load_models()
    assert words in str(caught.value)
    assert "\n" not in str(caught.value)


def test_any_model_reads_from_yaml(home):
    class Numbers(Data):
        values: tuple[int, ...] = ()

    path = home / "numbers.yaml"
    assert read_yaml(path, Numbers) == Numbers()
    path.write_text("# nothing\n")
    assert read_yaml(path, Numbers) == Numbers()
    path.write_text("values:\n - 1\n - two\n")
    with pytest.raises(ConfigError, match=r"numbers\.yaml:3"):
        read_yaml(path, Numbers)


def test_saved_keys_are_private_and_yield_to_the_environment(home, monkeypatch):
    settings = load_models()
    with pytest.raises(MissingKey, match="ANTHROPIC_API_KEY"):
        require_keys(settings, load_keys(settings))
    save_key("ANTHROPIC_API_KEY", "saved")
    save_key("OPENAI_API_KEY", "123")
    assert (home / "keys.yaml").stat().st_mode & 0o777 == 0o600
    assert load_keys(settings) == {"anthropic": "saved", "openai": "123"}
    monkeypatch.setenv("ANTHROPIC_API_KEY", "“pasted”")
    with pytest.raises(ConfigError, match="Copy it again"):
        require_keys(settings, load_keys(settings))


def test_budgets():
    assert parse_budget("50,000") == Budget(tokens=50_000)
    assert parse_budget(" 200K") == Budget(tokens=200_000)
    assert parse_budget("1.5m") == Budget(tokens=1_500_000)
    assert parse_budget("$0.50") == Budget(dollars=0.5)
    for text in ("", "0", "$0", "-5", "nan", "$1,5", "five"):
        with pytest.raises(ConfigError, match="not a budget"):
            parse_budget(text)
