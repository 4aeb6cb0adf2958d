"""Amazon Bedrock AgentCore Memory: its HTTP API, and the reading of its events.

AgentCore's words are not memd's. Its "memory" is a container, which memd keeps as a project named by the memory's id.
An "event" is one turn of a conversation. A "memory record" is what memd calls a memory, or a session's summary. A
"strategy" says which records there are, and in which "namespace", a path such as /facts/ann/, each is found.

Start at service.py, which routes the requests.
"""
