"""One run of someone's Strands program: python strands_program.py KIND ACTOR PROMPT. It prints what the model got."""

import json
import sys
from pathlib import Path

from memd_plugins.strands_agents import MemdStore, memory
from tests.support.scripted_model import ScriptedModel

SWARM = """
agents:
  desk:
    model:
      provider: tests.support.scripted_model:ScriptedModel
      model_id: scripted
      params: {replies: [[handoff_to_agent, {agent_name: clerk, message: "Remember that I live in Oslo."}]]}
    plugins: &memd [{type: "memd_plugins.strands_agents:memory", params: {actor: ACTOR}}]
    agent_kwargs: {callback_handler: null}
  clerk:
    model: {provider: "tests.support.scripted_model:ScriptedModel", model_id: scripted}
    plugins: *memd
    agent_kwargs: {callback_handler: null}
orchestrations:
  team:
    mode: swarm
    agents: [desk, clerk]
    entry_name: desk
    session_manager: {provider: file}
entry: team
"""


def build(kind, actor):
    """Return a plain agent, a harness or a composed swarm, which has the actor's memory."""
    if kind == "harness":
        from strands_harness import create_harness

        return create_harness(model=ScriptedModel(), memory={"stores": [MemdStore(actor)]}, callback_handler=None)
    if kind == "compose":
        import strands_compose

        Path("team.yaml").write_text(SWARM.replace("ACTOR", actor))
        return strands_compose.load("team.yaml").entry
    from strands import Agent

    return Agent(model=ScriptedModel(), memory_manager=memory(actor), callback_handler=None)


if __name__ == "__main__":
    kind, actor, prompt = sys.argv[1:]
    agent = build(kind, actor)
    agent(prompt)
    print(json.dumps(ScriptedModel.requests))
