"""Sessions that Strands' own S3SessionManager wrote to moto's server."""

import logging
import os

import boto3
import pytest
from moto.server import ThreadedMotoServer
from strands import Agent
from strands.session import S3SessionManager, SnapshotSessionManager
from strands.storage import S3Storage

from memd.errors import Invalid, NotFound
from memd.ingest.s3 import client
from tests.support.homes import eventually
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def bucket(home):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy", AWS_DEFAULT_REGION="us-east-1")
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    made = boto3.Session().resource("s3").create_bucket(Bucket=f"agents-{os.urandom(4).hex()}")
    yield made
    server.stop()


def chat(bucket, prompt, session="chat", prefix="prod"):
    manager = S3SessionManager(session, bucket=bucket.name, prefix=prefix)
    Agent(model=ScriptedModel(), callback_handler=None, session_manager=manager)(prompt)


def test_sessions_are_read_and_only_what_changed_is_fetched_again(memd, bucket, monkeypatch):
    fetched, fetch = [], client.PrefixClient.fetch
    monkeypatch.setattr(
        client.PrefixClient, "fetch", lambda self, key, most: fetched.append(key) or fetch(self, key, most)
    )
    chat(bucket, "I live in Lyon.")
    chat(bucket, "This is next door.", prefix="production")
    memd.call("sources.add", path=f"s3://{bucket.name}/prod/", actor="ann")
    assert memd.said() == [("user", "I live in Lyon."), ("assistant", "Noted.")]
    assert memd.known(actor="ann") == ["I live in Lyon."]
    memd.stop()
    fetched.clear()
    memd.settle()
    assert fetched == []
    chat(bucket, "And what about returns?")
    assert [text for _, text in memd.said()][2:] == ["And what about returns?", "Noted."]
    assert sorted(key.rpartition("/")[2] for key in fetched if "/messages/" in key) == [
        "message_2.json",
        "message_3.json",
    ]
    bucket.objects.delete()
    assert len(memd.said()) == 4


def test_a_snapshot_is_read_again_when_it_is_replaced(memd, bucket):
    manager = SnapshotSessionManager("chat", storage=S3Storage(bucket.name, prefix="prod/"))
    (agent := Agent(model=ScriptedModel(), callback_handler=None, session_manager=manager))("One.")
    memd.call("sources.add", path=f"s3://{bucket.name}/prod")
    memd.settle()
    agent("Two.")
    assert [text for _, text in memd.said()] == ["One.", "Noted.", "Two.", "Noted."]


def test_a_bucket_is_polled_past_its_first_page(memd, home, bucket):
    from moto.s3.models import s3_backends

    backend = s3_backends["123456789012"]["aws"]
    for number in range(1001):
        backend.put_object(bucket.name, f"prod/a-log-{number}.txt", b"")
    home.configure("[s3]\npoll_seconds = 1")
    memd.call("sources.add", path=f"s3://{bucket.name}")
    memd.settle()
    chat(bucket, "Where is the pangolin order?")
    assert eventually(lambda: memd.snippets("pangolin")) == ["Where is the pangolin order?"]


def test_a_wrong_bucket_is_refused_and_a_broken_object_or_lost_bucket_is_a_problem(memd, bucket):
    with pytest.raises(NotFound, match="NoSuchBucket"):
        memd.call("sources.add", path="s3://absent/prod")
    with pytest.raises(Invalid, match="does not name a bucket"):
        memd.call("sources.add", path="s3://")
    chat(bucket, "Hello.")
    (key,) = (each.key for each in bucket.objects.all() if each.key.endswith("message_1.json"))
    bucket.put_object(Key=key, Body=b"{cut off")
    memd.call("sources.add", path=(url := f"s3://{bucket.name}/prod"))
    assert [each["path"] for each in memd.settle()["problems"]] == [f"s3://{bucket.name}/{key}"]
    bucket.objects.delete()
    bucket.delete()
    assert "will try again" in memd.settle()["problems"][0]["reason"]
    memd.call("sources.remove", path=url)
    assert (memd.settle()["problems"], memd.said()) == ([], [("user", "Hello.")])


def test_watch_takes_an_endpoint_and_a_profile(home, bucket):
    chat(bucket, "Where is the pangolin order?")
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    os.environ["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text("[shop]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n")
    done = home.cli("watch", f"s3://{bucket.name}/prod", "--endpoint", endpoint, "--profile", "shop")
    assert done.returncode == 0, done.stderr
    assert "pangolin" in home.cli("search", "pangolin").stdout
