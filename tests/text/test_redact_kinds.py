"""Each kind of secret that the second generation of rules takes. A `§` marks where the secret stands."""

import json

import pytest

from memd.ingest import tool_calls
from memd.text.redact import GENERATIONS, MARKER, redact
from memd.text.redact.finder import HOLE
from memd.text.redact.second.vendors import PREFIXES
from tests.support.passwords import survives

KEY = "h4Tn8Wq2Zc6Vb1Xm" + "9Kd3Rf7Ls5Pg0Jy"
HEX = "9e107d9d372bb682" + "6bd81d3542a419d6"
KEYS = [KEY, HEX, "qXvTzkRwPmbJhdLw" + "GsNcYfUa", KEY[:9] + "/" + KEY[9:20] + "+" + KEY[20:] + "=="]
PASSWORDS = [*KEYS, "Winter2026!", "qXvTzkRwPmbJhd", "k3/Zp#9?q:W@x7"]

WITH_A_PASSWORD = r"""
postgres://app:§@db.example.com/app
mongodb+srv://app:§@cluster0.example.net/app?appName=a@b.example
redis://:§@cache:6379/0
smtp://ann@example.com:§@smtp.example.com:587
amqp://app:§@rabbit/
mysql://app:§@${DB_HOST}/app
{"url":"redis://:§@cache","mail":"ann@example.com"}
https://x-access-token:§@github.com/a/b.git
sql.Open("mysql", "root:§@tcp(127.0.0.1:3306)/app")
app:§@unix(/run/mysqld.sock)/app
--proxy ann:§@proxy.example.com:3128
jdbc:postgresql://db/app?user=app&password=§&ssl=true
jdbc:sqlserver://db:1433;user=sa;password=§;encrypt=true
jdbc:oracle:thin:scott/§@//db.example.com:1521/orcl
sqlplus scott/§@db.example.com
Driver={ODBC Driver 18};Server=db;Uid=sa;Pwd=§;
"Data Source=db;Password=§;User Id=sa"
host=db user=app password=§ dbname=app
db.example.com:5432:app:app:§
*:*:*:postgres:§
machine example.com login ann password §
SMTP_PW=§
REDIS_AUTH=§
MYSQL_PWD='§'
dbPass: "§"
requirepass §
ENV DB_PASSWORD §
DB_PASSWORD=${DB_PASSWORD:-§}
password = “§”
Passwort: „§“
password = '''§'''
password: `§`
"{\"password\": \"§\"}"
"{\\\"db_pw\\\": \\\"§\\\"}"
&quot;password&quot;: &quot;§&quot;
password: |⏎  §⏎user: ann
    12→  db_pw: >-⏎    13→    §⏎    14→  user: ann
<db:Password encrypted="false">§</db:Password>
<Password><![CDATA[§]]></Password>
<user name="ann" pwd="§"/>
- name: DB_PASSWORD⏎  value: §⏎- name: PORT⏎  value: eighty
- name: MODE⏎  value: production⏎- name: DB_PASSWORD⏎  value: "§"
     7→  - name: DB_PASSWORD⏎     8→    value: §
+  - name: DB_PASSWORD⏎+    value: '§'
{"name": "DB_PASSWORD", "value": "§"}
{"value": "§", "name": "DB_PASSWORD"}
[{\"name\":\"DB_PASSWORD\",\"value\":\"§\"}]
{⏎  "Name": "/shop/db/password",⏎  "Type": "SecureString",⏎  "Value": "§"⏎}
ParameterKey=DBPassword,ParameterValue=§
set {⏎  name  = "auth.password"⏎  value = "§"⏎}
"db_password": {⏎  "sensitive": true,⏎  "value": "§"⏎}
<add key="SmtpPassword" value="§"/>
<add value="§" key="SmtpPassword"/>
<property name="connection.password">§</property>
<key>Password</key>⏎<string>§</string>
| Password | § |
| Host | Password | Note |⏎|---|---|---|⏎| db | `§` | staging |
kind: Secret⏎metadata:⏎  name: shop⏎data:⏎  one: §⏎  two.txt: §⏎type: Opaque
{"apiVersion": "v1", "data": {"one": "§", "two": "§"}, "kind": "Secret"}
kind: Secret⏎stringData:⏎  one: |⏎    §⏎  two: "§"⏎---⏎kind: ConfigMap⏎data:⏎  mode: production
docker login -u ci -p § registry.example.com
docker login \⏎  -u ci \⏎  -p '§'
["docker", "login", "-p", "§"]
az login --service-principal -u app -p § --tenant t
mongosh -u ann -p §
redis-cli -h cache -a § info
mosquitto_pub -u ann -P § -t a
7z a -p§ a.7z
keytool -list -storepass §
tool --db-password § --yes
wget --http-password=§ example.com
curl -su ann:§ localhost
echo § | docker login -u ci --password-stdin
echo -n "§" | gh secret set DEPLOY
printf '%s' '§' | wrangler secret put MAIL
echo '§' | sudo -S true
echo 'ann:§' | sudo chpasswd
docker login --password-stdin <<< "§"
gh secret set DEPLOY -b "§"
kubectl create secret generic a --from-literal=password=§
openssl pkcs12 -export -passout pass:§
htpasswd -nb ann §
ConvertTo-SecureString "§" -AsPlainText
CREATE LOGIN app WITH PASSWORD = '§';
Passwort: §
Mein Kennwort ist §.
contraseña: §
La contraseña de la base de datos es § por ahora
Mot de passe : §
Le mot de passe est « § ».
A senha do banco é §
Пароль: §
Мой пароль от сервера — §
密码：§
我的密码是§，请保存
パスワードは§です
비밀번호는 §입니다
wachtwoord = §
hasło: §
**Passwort:** §
{"senha": "§"}
the pw is § for now
postgres:\/\/app:§@db.example.com\/app
app:§@account/shop/public?warehouse=small
password: !!str §
smtp.login("ann@example.com", "§")
passwords: ["§", "§"]
Password for 'https://ann@example.com': §
Password (again): §
<input type="password" value="§">
- key: DB_PASSWORD⏎  sync: false⏎  value: §
cat <<EOF | docker login --password-stdin⏎§⏎EOF
kubectl create secret generic a --from-literal=db=§
net use Z: \\files\a /user:ann §
Password:⏎§
"""

WITH_A_KEY = r"""
STRIPE_KEY="§"
export AZURE_OPENAI_KEY='§'
MAILGUN_KEY: §
{"openaiKey": "§"}
GITHUB_PAT=§
client-key-data: §
{"auths": {"ghcr.io": {"auth": "§"}}}
//registry.example.com/:_auth=§
//registry.example.com/:_authToken=§
AccountName=a;AccountKey=§;EndpointSuffix=core.windows.net
Endpoint=sb://a.example/;SharedAccessKeyName=Root;SharedAccessKey=§
Authorization: §
Authorization: Bot §
curl -H "Authorization: Key §" localhost
authorization: GenieKey §
{"Authorization": "DeepL-Auth-Key §"}
req.Header.Set("Authorization", "SSWS §")
Authorization: Token token="§"
Authorization: Digest username="ann", response="§"
Authorization: AWS4-HMAC-SHA256 SignedHeaders=host;x-amz-date, Signature=§
{"name": "Authorization", "value": "Bot §"}
X-Api-Key: §
curl -H "X-Auth-Token: Bot §" localhost
Ocp-Apim-Subscription-Key: §
x-functions-key: §
curl -H 'Cookie: theme=dark; a=§; b=§' localhost
Set-Cookie: __Host-id=§; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly
curl -b "id=§" localhost
tool --token § --yes
args: ["--api-key", "§"]
args:⏎  - --client-secret⏎  - §
aws configure set aws_secret_access_key §
npm config set //registry.example.com/:_authToken §
git config --global github.token §
TOKEN_GITHUB: §
my maps key is §
headers["Authorization"] = f"Bot §"
cookies={"sessionid": "§"}
clé API : §
"""

WHOLE = [
    ("https://§@git.example.com/a/b.git", HEX),
    ("Server=db;Password=§;", "two words"),
    ("password: §", "purple llama battery staple"),
    ("DB_PASSWORD=§", "[x7Kq,m2Zp;9w"),
    ("  password: §", "x7Kq,m2Zp;9w"),
    ("postgres://app:§@db.example.com", "p@ss/w0rd"),
    ("API_TOKEN: §", KEY + "!x7#Kq"),
    ('{"password": "§"}', r"x7Kq\"m2Zp9w"),
    ("client-key-data: §\nuser: ann", KEY * 100),
    ("ann:§", "$2y$10$" + KEY + KEY[:22]),
    ("export SMTP_PW='§' && run", "x7Kq'\"'\"'m2Zp9w"),
    ("SMTP_PW=§", "3d9805b4ac15e2e6f7d480f"),
    ("Passwort: §", "Sonnenblume"),
    ("redis-cli -a § ping", "opensesame"),
    ("mnemonic: §\nname: wallet", " ".join(["llama"] * 24)),
    ('MNEMONIC="§"', " ".join(["test"] * 11 + ["junk"])),
    ("Seed phrase:\n1. §", "\n".join(f"{number}. llama" for number in range(1, 13))[3:]),
    ("My card number is §, expiry 04/29.", "4111 1111 " + "1111 1111"),
    ("pay with § 04/29", "5555-5555-" + "5555-4444"),
    ("ann,§,04/29", "40128888" + "88881881"),
    ("§\n§\n§", "3782 822463 " + "10005"),
    ("卡是§吗", "62000000" + "00000005"),
    ("CVV § if you need it", "123"),
    ('{"pin": "§"}', "4821"),
    ("My SSN is §.", "078051120"),
    ("SIN: §", "046454286"),
    ("mi NIE es §", "X1234567L"),
    ("CPF §", "11144477735"),
    ("Aadhaar number: §", "999941057058"),
    ("National Insurance number is §", "QQ 12 34 56 C"),
]

HARMLESS = r"""
http://localhost:5173/@vite/client and https://example.com:8443/u?mail=ann@example.com
ssh://git@example.com:22/a/b.git and https://registry.example.com/@scope/name and http://[::1]:80/@fs
postgres://${USER}:${PASSWORD}@db and mysql://user:password@host and redis://:%s@%s
image: node:18-alpine@sha256:9e107d9d372bb6826bd81d3542a419d6 and npm:react@18.2.0 and mailto:ann2026@example.com
docker run -p 80:80 -p 127.0.0.1:5432:5432 nginx && mkdir -p build/out && ssh -p 2222 ann@example.com
docker login example.com && docker run -p 8080:80 app
mysql -u root -p && cp -a one two && ls -a
use the --token flag, or --api-key <key>, or --password-stdin
echo "$TOKEN" | docker login --password-stdin
cat token.txt | gh auth login --with-token
token: string; password?: string; apiKey: string | undefined; privateKey: Uint8Array
password = getpass() or password = hashedPassword or pw = form.cleaned_data["pw"]
cache key: 9e107d9d372bb6826bd81d3542a419d6 and cacheKey = "h4Tn8Wq2Zc6Vb1Xm9Kd3"
publicKey: "h4Tn8Wq2Zc6Vb1Xm9Kd3" and nextPageToken: "h4Tn8Wq2Zc6Vb1Xm9Kd3"
key: "settings.profile.title" and STORAGE_KEY = "shop-cart-v2" and key={item.id}
const privateKey = secp256k1.utils.randomPrivateKey();
input("Password: ") and print("password: " + password + " was set")
Authorization: Bearer ${token} and Authorization: Bearer <token> and Authorization: required for all routes
Cookie: theme=dark; lang=en
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      name: db⏎      key: password
- name: MODE⏎  value: production⏎- name: DB_PASSWORD⏎  valueFrom: {}
{ name: "password", value: password }
| `DB_PASSWORD` | Required | The database's password |
kind: ConfigMap⏎data:⏎  mode: production
Das Passwort ist falsch. La contraseña es obligatoria. 密码不能为空
Passwort: mindestens acht Zeichen
The password is hashed with argon2id, and the token is base64url-encoded.
main.go:1234:56:error:undefined and 2001:4860:4860:0:0:0:0:8888
at 1767024000000 and 1767024000000000 and 20261229154815 and 2026-12-29 and 0.4111111111111111
run id: 4111111111111111 and /runs/4111111111111111 and 4111111111111112
2048 4096 8192 1024 and 555-123-4567 and 100 200 300
--- PASS: TestParse/socket12 (0.00s)
line_pat = re.compile(r"\s*(?:#\s*)?$") and token = cls(**kwargs) and let private_key = vec![0u8; 32];
if(v.key===G){v=n(ft,v,J)} and TRACE_HEADER_KEY = "_X_AMZN_TRACE_ID"
arn:aws:secretsmanager:us-west-2:1:secret:MySecret-Ca8JGt and --lock-token 7b3bcec2-1a2b-4c3d-8e9f-563bf47249f0
#define STENCIL_DEPTH_PASS 0x0B96⏎#define sk_PKCS7_SIGNER_INFO_find_ex(sk, ptr)
Removes the directory identified by `path`, and token, value = get_cfws(value)
542E 542F 5430 5431 5432 5433⏎673D 6734 6731 6735 6B21
docker run -u 1000 -p 8080:80/tcp app && docker compose -u ann -p project1
uses: actions/checkout@main and KEY_ID=9e107d9d372bb6826bd81d3542a419d6
Key: chat:0a9c1f03-cdd8-495e-8837-0e57ee903af7⏎- Separate pass: **+80k input tokens**
my $pwd = getcwd(); env["PWD"] = self.cwd⏎#define START_ENCLAVE _IOWR(0xAE, 0x24)⏎palabra clave: nombre
LED_PIN = 13, and pin 2024 as the version
sk_buff_allocation_failure_count and rnd_number_generator_seed_value and re_match_the_whole_string
the seed phrase is shown once and the user must write all the words down before they can move along
"""


def lines(block):
    return [line.replace("⏎", "\n") for line in block.strip().splitlines()]


def assert_redacted(text, secret):
    expected = text.replace(HOLE, MARKER)
    assert redact(text.replace(HOLE, secret)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("rule", GENERATIONS[1].rules, ids=lambda rule: rule.name)
def test_each_rule_finds_the_secret_in_its_sample(rule):
    text = rule.sample.replace(HOLE, rule.secret)
    found = [text[start:end] for name, (start, end) in GENERATIONS[1].secrets(text.encode()) if name == rule.name]
    assert found == [rule.secret]
    assert rule.secret not in redact(text)


@pytest.mark.parametrize("vendor", PREFIXES)
def test_a_vendors_token_is_redacted_without_a_label(vendor):
    assert_redacted("try § again", PREFIXES[vendor][1] + KEY)


def assert_gone(text, secret):
    """The first generation takes some of what follows a secret, so only what precedes it must be unchanged."""
    redacted = redact(text.replace(HOLE, secret))
    assert not survives(secret, redacted), redacted
    if redact(text.replace(HOLE, secret), 1) == text.replace(HOLE, secret):
        assert redacted == text.replace(HOLE, MARKER)


@pytest.mark.parametrize("text", lines(WITH_A_PASSWORD))
def test_a_password_is_redacted_wherever_it_stands(text):
    for password in PASSWORDS:
        assert_gone(text, password)


@pytest.mark.parametrize("text", lines(WITH_A_KEY))
def test_a_key_is_redacted_wherever_it_stands(text):
    for key in KEYS:
        assert_gone(text, key)


@pytest.mark.parametrize(("text", "secret"), WHOLE, ids=range(len(WHOLE)))
def test_all_of_a_secret_is_redacted(text, secret):
    assert_redacted(text, secret)


@pytest.mark.parametrize(
    "arguments",
    [
        {"env": [{"name": "MODE", "value": "production"}, {"name": "DB_PASSWORD", "value": HOLE}]},
        {"env": [{"value": HOLE, "name": "DB_PASSWORD"}, {"value": "80", "name": "PORT"}]},
        {"headers": {"Authorization": f"Bot {HOLE}", "Cookie": f"id={HOLE}", "X-Shop-Key": HOLE}},
        {"command": ["redis-cli", "-a", HOLE, "ping"]},
        {"kind": "Secret", "data": {"one": HOLE, "two": HOLE}, "type": "Opaque"},
        {"auths": {"example.com": {"auth": HOLE}}},
        {"body": json.dumps({"text": json.dumps({"SHOP_KEY": HOLE}, ensure_ascii=False)}, ensure_ascii=False)},
    ],
)
def test_a_secret_in_the_arguments_of_a_tool_is_redacted(arguments):
    assert_redacted(f"Tool\n{tool_calls.as_text(arguments)}", KEY)


@pytest.mark.parametrize("text", lines(HARMLESS))
def test_the_second_generation_leaves_code_and_prose_alone(text):
    assert redact(text) == redact(text, 1)
