"""Groups of things that stand in for one another, such as editors. Naming another of a group hints at a change."""

from typing import NamedTuple


class Topic(NamedTuple):
    """One group. `members` are its words in lower case, with spaces between them."""

    name: str
    members: str
    single: bool = False
    """Whether one person or project nearly always has just one, so that naming another is itself a change."""


TOPICS = (
    Topic("package manager", "npm pnpm yarn bun", single=True),
    Topic("Python package manager", "pip pipenv poetry uv pdm conda hatch rye", single=True),
    Topic("test framework", "jest vitest mocha jasmine ava", single=True),
    Topic("Python test framework", "pytest unittest nose", single=True),
    Topic("browser test framework", "cypress playwright selenium puppeteer", single=True),
    Topic("bundler", "webpack vite rollup esbuild parcel turbopack", single=True),
    Topic("build tool", "maven gradle bazel cmake meson", single=True),
    Topic("indentation", "tabs spaces", single=True),
    Topic("quote style", "single double", single=True),
    Topic("naming style", "camelcase snake_case pascalcase kebab", single=True),
    Topic("merge strategy", "rebase squash", single=True),
    Topic("colour theme", "dark light", single=True),
    Topic("units", "metric imperial", single=True),
    Topic("temperature units", "celsius fahrenheit", single=True),
    Topic("spelling", "british american", single=True),
    Topic("seat", "aisle window", single=True),
    Topic("length", "short brief concise terse long detailed verbose thorough", single=True),
    Topic("tone", "formal informal casual", single=True),
    Topic("diet", "vegan vegetarian pescatarian omnivore", single=True),
    Topic(
        "editor", "vim neovim nvim emacs vscode zed sublime helix intellij pycharm webstorm cursor nano", single=True
    ),
    Topic("shell", "bash zsh fish nushell powershell", single=True),
    Topic("CI", "jenkins circleci travis buildkite teamcity actions", single=True),
    Topic("issue tracker", "jira linear trello asana youtrack", single=True),
    Topic("licence", "mit apache gpl agpl bsd mpl", single=True),
    Topic("terminal", "iterm iterm2 alacritty kitty ghostty wezterm warp"),
    Topic("linter or formatter", "black ruff flake8 pylint yapf eslint prettier biome oxlint"),
    Topic("operating system", "mac macos macbook linux windows ubuntu fedora debian arch nixos thinkpad"),
    Topic("phone", "iphone android ios pixel samsung"),
    Topic("browser", "chrome firefox safari brave"),
    Topic(
        "database", "postgres postgresql mysql mariadb sqlite mongodb mongo redis dynamodb cassandra clickhouse duckdb"
    ),
    Topic("message queue", "kafka rabbitmq sqs nats pulsar celery"),
    Topic("hosting", "aws gcp azure heroku vercel netlify fly.io render railway hetzner digitalocean cloudflare"),
    Topic("code host", "github gitlab bitbucket codeberg gitea"),
    Topic("infrastructure tool", "terraform opentofu pulumi cloudformation cdk ansible"),
    Topic("web framework", "django flask fastapi rails laravel express fastify nestjs"),
    Topic("frontend framework", "react vue angular svelte solid htmx"),
    Topic("state library", "redux zustand mobx jotai pinia vuex"),
    Topic("styling", "tailwind bootstrap sass scss"),
    Topic("ORM", "prisma drizzle sequelize typeorm sqlalchemy"),
    Topic("API style", "rest graphql grpc soap trpc"),
    Topic("file format", "json yaml toml xml csv parquet protobuf"),
    Topic("monitoring", "sentry datadog grafana prometheus rollbar honeycomb"),
    Topic("payment", "stripe paypal adyen braintree visa mastercard amex"),
    Topic(
        "programming language",
        "python javascript typescript rust golang java kotlin swift ruby php scala elixir c++ c#",
    ),
    Topic("language", "english french german spanish italian portuguese dutch polish swedish japanese chinese korean"),
    Topic("contact", "email phone sms text whatsapp slack post"),
    Topic("delivery", "delivery deliver pickup collect collection locker"),
    Topic("transport", "train bus car bike cycle fly plane walk"),
    Topic("drink", "coffee tea"),
    Topic("colour", "red orange yellow green blue purple pink teal grey gray white brown"),
    Topic("day", "monday tuesday wednesday thursday friday saturday sunday"),
    Topic("month", "january february march april june july august september october november december"),
    Topic("time of day", "morning afternoon evening night"),
    Topic("how often", "hourly daily nightly weekly fortnightly monthly quarterly yearly annually"),
)
