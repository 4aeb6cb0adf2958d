"""For each agent, the settings that keep it from running memd's hook."""
