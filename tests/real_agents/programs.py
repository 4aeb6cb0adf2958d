"""How each agent is pointed at the scripted model and run on one prompt, with no telemetry and no check for updates."""

import json
import os
import subprocess
from abc import ABC, abstractmethod

_CLAUDE_MODEL = "claude-sonnet-4-5"


class Program(ABC):
    """One agent, in a scratch home and a project's folder."""

    continuing = ("--continue",)
    """The flags that go on with the last session."""

    def __init__(self, executable, *, home, folder, model):
        self.executable = executable
        self.home = home
        self.folder = folder
        self.model = model
        self.env = {"MEMD_HOOK_MS": "4000", "NO_PROXY": "127.0.0.1", "DO_NOT_TRACK": "1", "PWD": str(folder)}
        self.set_up()

    @abstractmethod
    def set_up(self):
        """Write the agent's settings, and add to `env`."""

    @abstractmethod
    def arguments(self, prompt, flags):
        """Return the arguments that answer one prompt and exit."""

    def shell(self, command):
        """Return the model's reply that runs a command."""
        return "bash", {"command": command, "description": "Run it"}

    def run(self, prompt, *flags, replies=()):
        """Run the agent on a prompt. Return each request that its model got, as JSON text."""
        self.model.requests = []
        self.model.replies = list(replies)
        done = subprocess.run(
            [self.executable, *self.arguments(prompt, flags)],
            cwd=self.folder,
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert self.model.requests, done.stdout + done.stderr
        return [json.dumps(request, ensure_ascii=False) for request in self.model.requests]

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


class Claude(Program):
    def set_up(self):
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW": "150000",
        }

    def arguments(self, prompt, flags):
        return ["-p", prompt, "--model", _CLAUDE_MODEL, "--allowedTools", "Bash", *flags]

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self, task):
        arguments = {"description": "Look", "prompt": task, "subagent_type": "general-purpose"}
        return [("Agent", arguments | {"run_in_background": False})]


class Codex(Program):
    continuing = ("resume", "--last")

    def set_up(self):
        self.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
model_auto_compact_token_limit = 100000
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
features = {{ daemon_auto_start = false, plugins = false, apps = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{self.model.url}/v1", wire_api = "responses" }}
""",
        )

    def arguments(self, prompt, flags):
        return ["exec", "--dangerously-bypass-hook-trust", *flags, prompt]  # A person would trust it with /hooks.

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def delegate(self, task):
        return [("multi_agent_v1.spawn_agent", {"message": task}), self.shell("sleep 5"), self.shell("sleep 5")]


class Gemini(Program):
    continuing = ("--resume", "latest")

    def set_up(self):
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        self.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", settings)

    def arguments(self, prompt, flags):
        return ["--yolo", "--model", "gemini-2.5-flash", *flags, "-p", prompt]

    def shell(self, command):
        return "run_shell_command", {"command": command}


class OpenCode(Program):
    def set_up(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "true"
        self.env["npm_config_offline"] = "true"  # Otherwise it tries for a minute to install its package for plugins.
        settings = {
            "model": f"anthropic/{_CLAUDE_MODEL}",
            "share": "disabled",
            "provider": {"anthropic": {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"}}},
        }
        self.write(".config/opencode/opencode.json", settings)

    def arguments(self, prompt, flags):
        return ["run", *flags, *prompt.split()]  # It would put quotes around an argument that has a space.

    def delegate(self, task):
        return [("task", {"description": "Look", "prompt": task, "subagent_type": "general"})]


class Copilot(Program):
    def set_up(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def arguments(self, prompt, flags):
        return ["--allow-all-tools", *flags, "-p", prompt]

    def delegate(self, task):
        arguments = {"name": "look", "description": "Look", "prompt": task, "agent_type": "explore", "mode": "sync"}
        return [("task", arguments)]


class Pi(Program):
    def set_up(self):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {
            "baseUrl": self.model.url,
            "api": "anthropic-messages",
            "apiKey": "dummy",
            "models": [{"id": "one"}],
        }
        self.write(".pi/agent/models.json", {"providers": {"scripted": provider}})
        self.write(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})

    def arguments(self, prompt, flags):
        return ["--model", "scripted/one", *flags, "-p", prompt]

    def shell(self, command):
        return "bash", {"command": command}


PROGRAMS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": OpenCode, "copilot": Copilot, "pi": Pi}
