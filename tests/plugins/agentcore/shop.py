"""An AgentCore memory in memd, and shorthand for calling it through AWS's own client."""

import os
from datetime import UTC, datetime

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

NOW = datetime(2026, 3, 1, 12, 0, 0, 250000, UTC)
PREFERENCE = "I prefer my parcels delivered to the side door."
STRATEGIES = [
    {"semanticMemoryStrategy": {"name": "facts", "namespaces": ["/facts/{actorId}/"]}},
    {"userPreferenceMemoryStrategy": {"name": "likes", "namespaces": ["/likes/{actorId}/"]}},
    {"summaryMemoryStrategy": {"name": "sums", "namespaces": ["/sums/{actorId}/{sessionId}/"]}},
]


def point_clients_at(running, url):
    """Point AWS clients at memd, which is all that a program has to change."""
    os.environ.update(AWS_ENDPOINT_URL_BEDROCK_AGENTCORE=url, AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL=url)
    token = running.token("*", permissions=["read", "write", "forget", "admin"])
    os.environ.update(AWS_ACCESS_KEY_ID=token, AWS_SECRET_ACCESS_KEY="unused", AWS_DEFAULT_REGION="us-east-1")
    boto3.setup_default_session()


def said(text, role="USER"):
    """Return the payload of an event that is one turn."""
    return [{"conversational": {"role": role, "content": {"text": text}}}]


def error_of(call, **params):
    """Return the code and the message of the error that a call must raise."""
    with pytest.raises(ClientError) as raised:
        call(**params)
    return raised.value.response["Error"]["Code"], raised.value.response["Error"]["Message"]


def client_with(token, service="bedrock-agentcore"):
    """Return an AWS client that presents this token."""
    return boto3.client(service, aws_access_key_id=token, aws_secret_access_key="unused")


class Shop:
    """One memory, through bare boto3, whose own checks are off so that memd's are reached."""

    def __init__(self, memd, name="shop"):
        config = Config(parameter_validation=False, retries={"total_max_attempts": 1})
        self.data = boto3.client("bedrock-agentcore", config=config)
        self.control = boto3.client("bedrock-agentcore-control", config=config)
        self.memd = memd
        created = self.control.create_memory(name=name, eventExpiryDuration=30, memoryStrategies=STRATEGIES)
        self.memory = created["memory"]
        self.id = self.memory["id"]
        self.chat = {"memoryId": self.id, "actorId": "ann", "sessionId": "one"}

    def say(self, text, **fields):
        """Create an event, by default in Ann's session "one", and return it."""
        return self.data.create_event(**self.chat | {"eventTimestamp": NOW, "payload": said(text)} | fields)["event"]

    def events(self, **fields):
        """Return the texts of that session's events."""
        found = self.data.list_events(**self.chat, **fields)["events"]
        return [event["payload"][0]["conversational"]["content"]["text"] for event in found]

    def records(self, **where):
        """Settle, and return the memory records in a namespace."""
        self.memd.settle()
        return self.data.list_memory_records(memoryId=self.id, **where)["memoryRecordSummaries"]

    def texts(self, **where):
        """Return the sorted texts of those records."""
        return sorted(record["content"]["text"] for record in self.records(**where))
