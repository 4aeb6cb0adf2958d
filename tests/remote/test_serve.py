"""`memd serve`, and the commands of a machine whose memd it is."""

import os
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memd.cli import elsewhere, parser
from memd.client import Client
from memd.errors import Invalid, Unavailable
from tests.support.folders import MEMD
from tests.support.writers import Claude
from tests.web.calls import ACCEPT, bearer


def write_certificate(folder):
    """Write cert.pem and key.pem for "localhost". The certificate is its own authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


def test_a_headless_memd_serves_tls_and_reads_no_agents_folder(home):
    Claude(home).user("The heron export takes nine minutes.")
    write_certificate(home.path)
    command = [MEMD, "serve", "--port", "0", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    server = subprocess.Popen(command, cwd=home.path, stderr=subprocess.PIPE, text=True)  # `home` ends it at last.
    by_address = server.stderr.readline().split()[-1]
    url = by_address.replace("127.0.0.1", "localhost")
    with Client(start=False) as local:
        token = local.call("tokens.create", name="ci", actors=["ann"])["token"]
        assert local.settle()["sessions"] == 0
        assert local.sources() == []

    with pytest.raises(Unavailable, match="MEMD_CA_FILE"):
        Client(url=url, token=token).memories()
    os.environ["MEMD_CA_FILE"] = str(home / "cert.pem")
    with pytest.raises(Unavailable, match="mismatch"):
        Client(url=by_address, token=token).memories()
    assert Client(url=url, token=token).remember("I live in Lyon.")["actor"] == "ann"
    with httpx2.Client(base_url=url, verify=ssl.create_default_context(cafile=home / "cert.pem")) as caller:
        assert caller.get("/health").json() == {"status": "ok"}
        assert caller.post("/rpc", json={}).status_code == 401
        call = {"name": "remember", "arguments": {"text": "We use tabs."}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        caller.post(f"/mcp?project={home.path}", json=request, headers=bearer(token) | ACCEPT)
    assert Client(url=url, token=token).memories(query="tabs")["memories"][0]["project"] == f"remote:{home.path}"

    server.terminate()
    server.communicate(timeout=60)
    assert server.returncode == 0
    assert home.files_holding(token) == []


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--host", "memd.invalid"], "in clear"),
        (["--tls-cert", "missing.pem"], "PEM certificate"),
        (["--tls-key", "key.pem"], "needs --tls-cert"),
        (["--port", "70000"], "65535"),
    ],
)
def test_serve_refuses_options_that_are_unsafe_or_wrong(home, options, reason):
    done = home.cli("serve", *options)
    assert done.returncode == 1
    assert reason in done.stderr
    assert not home.data.exists()


def test_commands_work_on_the_memd_at_the_url_with_a_narrow_token(memd, runner):
    os.environ["MEMD_TOKEN"] = memd.token("ann", permissions=["read", "write", "forget"])
    session = memd.save("The walrus is grey.", actor="ann")["id"]
    for words, expected in [
        (["remember", "We use tabs."], ""),
        (["memories"], "tabs"),
        (["search", "walrus"], "grey"),
        (["search", "zebra"], ""),
        (["show", session], "grey"),
        (["context"], "tabs"),
        (["log", "--actor", "ann"], ""),
        (["forget", "--session", session, "--yes"], ""),
    ]:
        done = runner.cli(*words)
        assert done.returncode == 0, (words, done.stderr)
        assert expected in done.stdout
    assert memd.known(actor="ann") == ["We use tabs."]
    assert memd.hits("walrus") == []
    assert not runner.data.exists()


@pytest.mark.parametrize("words", ["", "start", "stop", "doctor", "backup", "watch .", "http on", "pair", "resume 1"])
def test_a_command_for_this_machines_memd_says_that_it_does_not_work_with_a_url(words):
    os.environ["MEMD_URL"] = "http://127.0.0.1:1"
    with pytest.raises(Invalid, match="does not work with MEMD_URL"):
        elsewhere.check(parser.parse(words.split()))
