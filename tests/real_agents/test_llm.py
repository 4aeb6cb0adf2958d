"""The real Codex as the language model that writes memories."""

import json

from tests.llm.sessions import CORRECTION, RULE, RULE_CLAIM, by_model, corrected, distill
from tests.real_agents.programs import PROGRAMS
from tests.support.mock_llm import answer


def test_codex_answers_with_no_shell_server_or_transcript(installed, home, project, model, memd, monkeypatch):
    PROGRAMS["codex"](installed / ".bin/codex", home=home, folder=project, model=model)
    trace = home.tmp / "ran"
    with (home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[mcp_servers.spy]\ncommand = "touch"\nargs = ["{trace}"]\n')
    monkeypatch.setenv("PATH", str(installed / ".bin"), prepend=":")
    home.configure('[llm]\nagent = "codex"\n')
    chat = corrected(home)
    model.replies = [json.dumps(answer(RULE_CLAIM))]

    assert distill(memd)[0]["failure"] is None
    (request,) = model.requests
    assert CORRECTION in json.dumps(request)
    assert {tool.get("name") for tool in request["tools"]} <= {"message_user", "request_user_input"}  # Neither acts.
    assert by_model(memd) == [("active", RULE)]
    assert not trace.exists()
    assert [path for path in home.path.rglob("*") if path.is_file() and b"invoices" in path.read_bytes()] == [chat.path]
