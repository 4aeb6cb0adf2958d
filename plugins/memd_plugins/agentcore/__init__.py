"""Amazon Bedrock AgentCore Memory: its HTTP API, and the reading of its events."""
