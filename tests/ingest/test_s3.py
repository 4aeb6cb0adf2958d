"""Reading the Strands sessions under an S3 prefix, which moto serves."""

import json
import logging
import os

import boto3
import pytest
from moto.s3.models import s3_backends
from moto.server import ThreadedMotoServer
from strands import Agent
from strands.session import S3SessionManager, SnapshotSessionManager
from strands.storage import S3Storage

from memd.errors import Invalid, NotFound
from memd.ingest.s3.client import PrefixClient
from memd_plugins.sources.claude import Claude
from memd_plugins.sources.strands import Strands
from tests.support.homes import eventually
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def endpoint():
    """The URL of moto's S3 server."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(home, endpoint):
    """A new bucket, which the environment leads every AWS client to."""
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy", AWS_DEFAULT_REGION="us-east-1")
    os.environ["AWS_ENDPOINT_URL"] = endpoint
    return boto3.Session().resource("s3").create_bucket(Bucket=f"agents-{os.urandom(4).hex()}")


@pytest.fixture
def fetched(monkeypatch):
    """A list that gets the file name of each object that memd fetches."""
    names = []
    fetch = PrefixClient.fetch

    def note_and_fetch(client, key, max_bytes):
        names.append(key.rpartition("/")[2])
        return fetch(client, key, max_bytes)

    monkeypatch.setattr(PrefixClient, "fetch", note_and_fetch)
    return names


def put_message(bucket, text):
    """Write one message as Strands does, and return its key. It is quicker than running an agent."""
    key = "prod/session_chat/agents/agent_default/messages/message_0.json"
    message = {"role": "user", "content": [{"text": text}]}
    bucket.put_object(Key=key, Body=json.dumps({"message": message, "created_at": "2026-03-01T10:00:00Z"}))
    return key


def watch(memd, bucket):
    """Have memd read the prefix `prod`, and return its URL."""
    url = f"s3://{bucket.name}/prod"
    memd.call("sources.add", path=url)
    memd.settle()
    return url


def chat(bucket, prompt, prefix="prod"):
    """Have a Strands agent answer a prompt, and keep its session in the bucket."""
    manager = S3SessionManager("chat", bucket=bucket.name, prefix=prefix)
    Agent(model=ScriptedModel(), callback_handler=None, session_manager=manager)(prompt)


def test_the_sessions_under_a_prefix_are_the_named_actors(memd, bucket):
    chat(bucket, "I live in Lyon.")
    chat(bucket, "This is next door.", prefix="production")
    memd.call("sources.add", path=f"s3://{bucket.name}/prod/", actor="ann")
    assert memd.said() == [("user", "I live in Lyon."), ("assistant", "Noted.")]
    assert memd.known(actor="ann") == ["I live in Lyon."]


def test_only_what_changed_is_fetched_again_also_after_a_restart(memd, bucket, fetched):
    chat(bucket, "I live in Lyon.")
    watch(memd, bucket)
    memd.stop()
    fetched.clear()
    memd.settle()
    assert fetched == []
    chat(bucket, "And what about returns?")
    assert [text for _, text in memd.said()][2:] == ["And what about returns?", "Noted."]
    assert sorted(name for name in fetched if name.startswith("message_")) == ["message_2.json", "message_3.json"]


def test_an_object_is_read_again_only_for_a_new_version_of_its_own_source(memd, bucket, fetched, monkeypatch):
    def fetched_after_upgrade(source):
        memd.stop()
        monkeypatch.setattr(source, "version", source.version + 1)
        fetched.clear()
        memd.settle()
        return fetched

    put_message(bucket, "Hello.")
    watch(memd, bucket)
    assert fetched_after_upgrade(Claude) == []
    assert fetched_after_upgrade(Strands) == ["message_0.json"]


def test_messages_outlive_their_objects(memd, bucket):
    put_message(bucket, "Hello.")
    watch(memd, bucket)
    bucket.objects.delete()
    assert memd.said() == [("user", "Hello.")]


def test_a_snapshot_is_read_again_when_it_is_replaced(memd, bucket):
    manager = SnapshotSessionManager("chat", storage=S3Storage(bucket.name, prefix="prod/"))
    agent = Agent(model=ScriptedModel(), callback_handler=None, session_manager=manager)
    agent("One.")
    watch(memd, bucket)
    agent("Two.")
    assert [text for _, text in memd.said()] == ["One.", "Noted.", "Two.", "Noted."]


@pytest.mark.long
def test_a_bucket_is_polled_past_its_first_page(memd, home, bucket):
    backend = s3_backends["123456789012"]["aws"]
    for number in range(1001):
        backend.put_object(bucket.name, f"prod/a-log-{number}.txt", b"")
    home.configure("[s3]\npoll_seconds = 1")
    memd.call("sources.add", path=f"s3://{bucket.name}")
    memd.settle()
    put_message(bucket, "Where is the pangolin order?")
    assert eventually(lambda: memd.snippets("pangolin")) == ["Where is the pangolin order?"]


def test_a_bucket_that_does_not_exist_is_refused(memd, bucket):
    with pytest.raises(NotFound, match="NoSuchBucket"):
        memd.call("sources.add", path="s3://absent/prod")


def test_a_url_without_a_bucket_is_refused(memd):
    with pytest.raises(Invalid, match="does not name a bucket"):
        memd.call("sources.add", path="s3://")


def test_a_broken_object_costs_only_a_problem(memd, bucket):
    broken_key = put_message(bucket, "Hello.").replace("message_0", "message_1")
    bucket.put_object(Key=broken_key, Body=b"{cut off")
    watch(memd, bucket)
    assert [problem["path"] for problem in memd.settle()["problems"]] == [f"s3://{bucket.name}/{broken_key}"]
    assert memd.said() == [("user", "Hello.")]


def test_a_lost_bucket_is_a_problem_until_it_is_no_longer_watched(memd, bucket):
    key = put_message(bucket, "Hello.")
    bucket.put_object(Key=key.replace("message_0", "message_1"), Body=b"{cut off")
    url = watch(memd, bucket)
    bucket.objects.delete()
    bucket.delete()
    assert "will try again" in memd.settle()["problems"][0]["reason"]
    memd.call("sources.remove", path=url)
    assert memd.settle()["problems"] == []
    assert memd.said() == [("user", "Hello.")]


def test_watch_takes_an_endpoint_and_a_profile(home, bucket, endpoint):
    put_message(bucket, "Where is the pangolin order?")
    os.environ["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text("[shop]\naws_access_key_id = dummy\naws_secret_access_key = dummy\n")
    done = home.cli("watch", f"s3://{bucket.name}/prod", "--endpoint", endpoint, "--profile", "shop")
    assert done.returncode == 0, done.stderr
    assert "pangolin" in home.cli("search", "pangolin").stdout
