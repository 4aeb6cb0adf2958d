import pytest

from memd.ingest import own_calls


@pytest.mark.parametrize(
    ("tool", "ours"),
    [("mcp-memd-search", True), ("tool_memd_search", True), ("tool_x7_search", False), ("memdump", False)],
)
def test_memds_tools_are_told_from_others(tool, ours):
    assert own_calls.is_memd_tool(tool) == ours


@pytest.mark.parametrize("command", ["memd why a.py:3", "memd how test", "make | memd fix -", "uv run memd log"])
def test_what_memd_says_of_past_work_is_its_own_output(command):
    assert own_calls.runs_memd_command(f"Bash\ncommand: {command}")
