"""The source plugins, which read sessions from the files of agents (AI tools). There is one for each agent."""
