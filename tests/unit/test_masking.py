import pytest

from persistence.secrets import is_secret_name, secrets_in
from tests.support.host import Bench
from tools import masking
from tools.masking import mask
from tools.tool import ToolError

VALUE = "q7Zr-0vN3pLk92xw"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(masking, "_values", {})
    monkeypatch.setattr(masking, "_files", {})


@pytest.mark.parametrize(
    "name", ["GITHUB_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY", "STRIPE_KEY", "PGPASSWORD"]
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "GIT_CONFIG_KEY_0", "TOKEN_FILE", "MAX_TOKENS", "CXX"],
)
def test_other_names(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_env_file_as_people_save_it(tmp_path, encoding, end):
    lines = ["A_TOKEN=a1 # why", "export B_KEY = 'b 2'", 'C_SECRET="c#3"', "PORT=80", "D_KEY=", ""]
    (tmp_path / ".env").write_bytes(end.join(lines).encode(encoding))

    assert secrets_in(tmp_path / ".env") == {"a1": "A_TOKEN", "b 2": "B_KEY", "c#3": "C_SECRET"}


@pytest.mark.parametrize(
    "secret",
    ["sk-ant-api03-" + "a1B" * 9, "ghp_" + "a1B" * 12, "AKIA" + "Q7" * 8, "xoxb-" + "12-a" * 6],
)
def test_known_formats_are_masked_once(secret):
    masked = mask(f'key = "{secret}";')

    assert masked.startswith('key = "[masked:') and masked.endswith(']";')
    assert mask(masked) == masked


def test_a_private_key_keeps_its_lines_and_loses_its_body():
    for text in (PEM, PEM.replace("\n", "\\n")):
        assert mask(text) == text.replace(KEY_LINE, "[masked:private key]")


def test_the_password_in_an_address_is_masked():
    assert mask("postgres://app:s3cr3t-pw@db/x") == "postgres://app:[masked:password]@db/x"


@pytest.mark.parametrize(
    "text",
    [
        'const char* key = "2b7e151628aed2a6abf7158809cf4f3c";',
        f'auto vector = "{KEY_LINE}";',
        "task-0123456789abcdef0123456789abcdef012",
        "AKIAIOSFODNN7EXAMPLE",
        "https://user:${PASSWORD}@host http://host:8080/a@b",
    ],
)
def test_what_only_looks_random_stays(text):
    assert mask(text) == text


def test_a_secret_that_is_a_plain_word_is_masked_only_after_its_name():
    masking.learn({"postgres": "DB_PASSWORD"})

    assert mask("DB_PASSWORD=postgres # postgres") == "DB_PASSWORD=[masked:DB_PASSWORD] # postgres"


def test_no_tool_shows_a_secret_or_half_of_one_and_no_mask_is_written(tmp_path):
    with Bench(tmp_path) as bench:
        bench.put("a.cpp", f"// {'x' * 185} {VALUE}\nint a;\n")
        bench.put(".env", f"API_TOKEN={VALUE}\n")
        shown = [
            bench.call("read", path="a.cpp").text,
            bench.call("grep", pattern="xxx").text,
            bench.call("grep", pattern=VALUE[:5]).text,
            bench.call("shell", command="for i in $(seq 999); do cat .env; done").text,
            *(kept.decode() for kept in bench.host.artifacts.values()),
        ]
        assert not any(VALUE[:5] in text for text in shown)
        for name, arguments in [
            ("write", {"path": "a.cpp", "content": "// [masked:API_TOKEN]\n"}),
            ("write", {"path": "b.cpp", "content": "// [masked:API_TOKEN]\n"}),
            ("edit", {"path": "a.cpp", "old_string": "a;", "new_string": "[masked:API_TOKEN]"}),
            ("shell", {"command": "echo '[masked:API_TOKEN]' >a.cpp"}),
        ]:
            with pytest.raises(ToolError, match="stands for a secret"):
                bench.call(name, **arguments)
        bench.call("edit", path="a.cpp", old_string="int a", new_string="long a")

    assert (tmp_path / "a.cpp").read_text().endswith(f"{VALUE}\nlong a;\n")
