"""The first generation of redaction rules, and that no secret reaches the store."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.text.clean import sanitize
from memd.text.redact import GENERATIONS, MARKER, redact
from tests.support.writers import Claude, Codex

RANDOM = "q7Lm2Xv9Rt4Bz8Kc1Np6Ws3Hd5Fy0Gj7Ua2Ee9Ti4"
BODY = f"{RANDOM}\n{RANDOM}=="
AWS_ROW = f"AKIA{RANDOM[:16].upper()},{RANDOM[:40]}"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))

# A text with a hole, and the secret that fills it. They are joined here so that no scanner takes this file for a leak.
SECRETS = [
    ("key:\n{}\ndone", f"{BEGIN}\n{BODY}\n{END}"),
    ('"private_key": "{}\\n"', f"{BEGIN}\\n{RANDOM}\\n{END}"),
    ("$ head key\n{}", f"{BEGIN}\n{BODY}"),
    ("$ tail key:\n{}", f"{BODY}\n{END}"),
    ("use {} here", "ghp_" + RANDOM[:36]),
    ("use {}", "github_pat_" + RANDOM),
    ("use {}", "glpat-" + RANDOM[:20]),
    ("id={}", "AKIA" + RANDOM[:16].upper()),
    ("aws_secret_access_key = {}", RANDOM[:20] + "/" + RANDOM[:19]),
    ("use {}.", "sk-ant-api03-" + RANDOM),
    ("use {}", "sk_live_" + RANDOM),
    ("use {}", "xoxb-1234-" + RANDOM),
    ("https://hooks.slack.com/services/{}", "T01/B02/" + RANDOM),
    ("use {}", "AIza" + RANDOM[:35]),
    ("use {}", "hf_" + RANDOM),
    ("use {}", "memd_" + "0f3a" * 12),
    ("use {}", "gsk_" + RANDOM),
    ("use {}", "hvs." + RANDOM),
    ("cookie {} set", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("postgres://app:{}@db/prod", "s3cr@t!"),
    ("redis://:{}@cache", "opensesame"),
    ("https://blob.example/a?sv=1&sig={}&x=1", RANDOM),
    ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZA=="),
    ("send Bearer {}", RANDOM),
    ("curl -s -u admin:{} localhost", "opensesame"),
    ("mysql -u root -p{} shop", "opensesame"),
    ("login --password {} --yes", "opensesame"),
    ('{{"password": "{}"}}', "correct horse battery"),
    ("db_password = '{}'", "tiger"),
    ("CREATE USER a IDENTIFIED BY '{}'", "tiger"),
    ("export DB_PASSWORD={}", "my_own_pw"),
    ("JWT_SECRET={}\nPORT=1", "opensesame"),
    ("  password: {}", "opensesame"),
    ("my password is {}", "swordfish"),
    ("The password for the staging db is {}.", "Tr0ub4dor&3"),
    ('my passphrase is "{}"', "four random words here"),
    ("I changed the password to {}, thanks", "winter2026"),
    ("STRIPE_API_KEY={}", RANDOM),
    ("my api key is {}", RANDOM),
    ('"refresh_token": "{}"', RANDOM),
    ("SECRET_KEY = '{}'", "django-insecure-k#8x!v@2m$9z^q"),
    ('JWT_SECRET="{}"', "keyboardcatdog"),
    ("DB_PASSWORD={}", "Summer.Time2024"),
    ("DB_PASSWORD={} ./run", "Xk3,m[Q2(vLp99"),
    ("PASSWORD_PROD={}", "opensesame"),
    ("BOT_TOKEN={}", "110201543:" + RANDOM),
    ("MAPS_KEY={}", "0a1b2c3d" * 4),
    ("AWS_SECRET_ACCESS_KEY={}", "/" + RANDOM[:39]),
    ("AWS Secret Access Key [None]: {}", RANDOM[:40]),
    ("**Password:** {}", "Hunter2xyz!"),
    ("**API key**: `{}`", RANDOM),
    ('password: str = "{}"', "Hunter2xyz"),
    ("define('DB_PASSWORD', '{}');", "tiger"),
    ("<password>{}</password>", "tiger"),
    ("Server=db;Pwd={};Port=1", "Hunter2xyz!"),
    ("POSTGRES_PASSWORD: {}", "supersecret"),
    ("log in with token {}", RANDOM),
    ("密码 password={} 在这里", "pässwörd1"),
]

HARMLESS = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 and 3e6b9330-e58b-42e0-9180-de68209fe331",
    "sha256:" + "ab12" * 16,
    "the password is incorrect, and my password is expired",
    "the password is stored in the vault",
    "def login(user, password: str, token: Optional[str] = None):",
    "connect(password=password, token=self.token, secret=os.environ['SECRET'])",
    "password = getpass.getpass()",
    "Password: cfg.Password,",
    'PASSWORD="${DB_PASSWORD}" API_KEY=$API_KEY token: ${{ secrets.TOKEN }}',
    "postgres://user:<password>@host and https://example.com:8080/a@b and git@github.com:a/b.git",
    "max_tokens=100000 and token_count: 123456789012345",
    "pip install sk-learn-compatible-estimators",
    "PWD=/home/dev/api",
    "--- PASS: TestLogin (0.01s)",
    "&Auth{Username: user, Password: password} and {Password: e.Token}",
    "request token 550e8400-e29b-41d4-a716-446655440000, see token src/auth/v2/token_store.py",
    "secret prod-db-credentials-v2 not found on branch sk-1234-fix-login-redirect-bug",
    "the password is validated by the server",
    "password: String!",
    "cat: /etc/passwd: Permission denied",
    'API_KEY = "X-Api-Key" and SORT_KEY=created_at and PASSWORD_FILE=/run/secrets/db',
    "if password == other:",
    "mysql -u root -p shop --port 3306",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_replaced_and_its_surroundings_are_not(text, secret):
    assert redact(text.format(secret)) == text.format(MARKER)
    assert redact(text.format(MARKER)) == text.format(MARKER)


def test_a_row_of_aws_keys_loses_both():
    assert redact(AWS_ROW) == f"{MARKER},{MARKER}"


def test_every_rule_has_a_sample():
    samples = [text.format(secret).encode() for text, secret in [*SECRETS, (AWS_ROW, "")]]
    matched = {number for sample in samples for number in GENERATIONS[0].matching(sample)}
    assert [rule.name for number, rule in enumerate(GENERATIONS[0].rules) if number not in matched] == []


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_looks_like_a_secret_is_kept(text):
    assert redact(text) == text


@given(st.integers(0, 3000), st.sampled_from([200, 50_000]))
def test_no_part_of_a_secret_survives_where_long_output_is_cut(before, after):
    text = "a " * (before // 2) + "ghp_" + RANDOM[:36] + " b" * after
    stored = sanitize(text, 2000)
    assert "ghp_" not in stored
    assert RANDOM[28:36] not in stored


@given(st.text(st.characters(), max_size=80), st.sampled_from(SECRETS))
def test_any_text_around_a_secret_can_be_stored(noise, sample):
    stored = sanitize(f"{noise}\n\n. {sample[0].format(sample[1])}\n\n. {noise}")
    assert sample[1] not in stored
    assert stored.encode()


def test_secrets_reach_no_file_no_title_and_no_log(daemon, home):
    token = "ghp_" + RANDOM[:36]
    chat = Claude(home).user(f"my password is swordfish and {token}").tool("Bash", {"command": f"echo {token}"}, token)
    chat.write({"type": "custom-title", "customTitle": token}, f'{{"type": "user", {token}\n'.encode())
    Codex(home).turn().item("user", f"try {token}")
    daemon.save(f"saved {token}")
    shown = str([(session, daemon.said(session)) for session in daemon.sessions()]) + str(daemon.settle())
    shown += str(daemon.call("export"))
    assert token not in shown
    assert "swordfish" not in shown
    assert shown.count(MARKER) >= 7
    assert home.files_holding("saved")
    assert not home.files_holding(token)
    assert not home.files_holding("swordfish")
