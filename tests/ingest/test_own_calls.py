import pytest

from memd.ingest import own_calls


@pytest.mark.parametrize(
    ("tool", "ours"),
    [("mcp-memd-search", True), ("tool_memd_search", True), ("tool_x7_search", False), ("memdump", False)],
)
def test_memds_tools_are_told_from_others(tool, ours):
    assert own_calls.is_memd_tool(tool) == ours
