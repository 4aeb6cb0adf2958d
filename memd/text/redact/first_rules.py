"""The first generation of redaction rules. Stored ids hash the text that these leave, so they never change."""

from memd.text.redact.first_values import (
    is_assigned_key,
    is_coined,
    is_key,
    is_literal,
    is_mentioned_key,
    is_password,
    is_random,
    is_setting,
    is_value,
)
from memd.text.redact.rule import Rule

_SUFFIX = r"(?:_(?:base|prod\w*|stag\w*|dev|test|live|old|new|\d))?"  # _prod
_PASSWORD = rf"(?:(?:^|[^/])pass(?:word|wd|phrase)|[_.;-]pass|[_.;-]pwd){_SUFFIX}"  # db_password
_KEY_OF = r"(?:api|access|secret|private|account|auth|signing|encryption|master|license)"
_KEY = rf"(?:secret|token|{_KEY_OF}[_ -]?key){_SUFFIX}"  # api_key
_CLOSING = r"""\\?["'`]?\]?\*{0,2}"""  # Of a name in quotes, brackets or Markdown's bold.
_ASSIGNED = rf"{_CLOSING}(?:: ?(?:str|string))?[ \t]*(?::=|=>|[:=])\*{{0,2}}[ \t]*"  # ": str = "

# The forms of a value: in any quotes, bare in code, bare in a shell, and a long one such as a key.
_QUOTED = r"""(?:\\"([^"\n\\]{3,})\\"|"([^"\n]{3,})"|'([^'\n]{3,})'|`([^`\n]{3,})`)"""
_BARE = r"""([^\s"'`\\,;&=>)}][^\s"'`\\,;]{3,})"""
_WORD = r"""([^\s"'`\\]{3,}[^\s"'`\\;,])"""
_KEY_VALUE = r"""\\?["'`]?([\w.~+/=-][\w.~+/=:-]{10,}[\w+/=-])"""

_PEM = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BREAK = r"(?:\s|\\[nr]|\d+(?:→|\t))"  # A line break, also inside JSON or a numbered listing.

RULES = (
    Rule("private key", rf"(?s)(-----BEGIN{_PEM}.*?-----END{_PEM})"),
    Rule("start of a private key", rf"(-----BEGIN{_PEM}(?:{_BREAK}+[A-Za-z0-9+/=]{{16,}})+)"),
    Rule("end of a private key", rf"((?:[A-Za-z0-9+/=]{{4,}}{_BREAK}+)+-----END{_PEM})"),
    Rule("GitHub", r"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,})"),
    Rule("GitLab", r"(gl(?:pat|rt|dt|ptt)-[\w-]{20,})"),
    Rule("AWS key id", r"((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b"),
    Rule("Anthropic, OpenAI", r"(?:\b|\\n)(sk-[\w-]{20,})", is_random),
    Rule("Stripe", r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,})"),
    Rule("Slack", r"(xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,})"),
    Rule("webhook", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    Rule("Google", r"(AIza[\w-]{35}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,})"),
    Rule("registries", r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{20,}|dckr_pat_[\w-]{20,})"),
    Rule(
        "services", r"\b((?:do[por]_v1|shp(?:at|ss|ca)|gsk|lin_api|sbp|ntn|memd)_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{40,})"
    ),
    Rule("SendGrid, Vault, age", r"\b(SG\.[\w-]{16,}\.[\w-]{16,}|hvs\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{20,})"),
    Rule("JSON web token", r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"),
    Rule("URL password", r"""://[^\s/:@"']*:([^\s/"']+)@[\w\[$]""", is_value),
    Rule("URL signature", r"(?i)[?&](?:sig|x-amz-signature|key)=([\w%+/=-]{20,})", is_random),
    Rule(
        "authorization",
        rf"""(?i)authorization{_ASSIGNED}\\?["']?(?:basic|bearer|token) +([\w.~+/=-]{{8,}})""",
        is_value,
    ),
    Rule("bearer token", r"(?i)\bbearer +([\w.~+/=-]{16,})", is_random),
    Rule("curl user", r"""\bcurl [^\n]*?(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"']{3,})""", is_value),
    Rule("mysql password", r"""\b(?:mysql|mysqldump|mariadb) (?:[^\n]*? )?-p["']?([^\s"']{4,})""", is_value),
    Rule("password option", rf"""(?i)(?:--password|sshpass -p) +(?:{_QUOTED}|([^\s"'-]\S{{3,}}))""", is_password),
    Rule("quoted password", rf"(?i){_PASSWORD}{_ASSIGNED}{_QUOTED}", is_value),
    Rule("quoted key", rf"(?i){_KEY}{_ASSIGNED}{_QUOTED}", is_key),
    Rule("defined", rf"""(?i)define\(["']\w*(?:password|secret|key|token)["'], *{_QUOTED}""", is_value),
    Rule("element", r"(?i)<(?:password|secret|token|api_?key)>([^<\n]{3,})</", is_value),
    Rule("SQL password", r"(?i)(?:identified by|(?:with|encrypted|login) password) '([^'\n]{3,})'", is_value),
    Rule(
        "environment",
        rf"(?:PASS(?:WORD|WD|PHRASE)?|_PWD|SECRET|(?:SECRET|API)_?KEY)(?:_PROD\w*|_BASE)?={_WORD}",
        is_setting,
    ),
    Rule("environment key", rf"(?:_KEY|TOKEN|(?:SECRET|PASSWORD|TOKEN|_KEY)_[A-Z0-9_]+)={_WORD}", is_random),
    Rule("bare password", rf"(?i){_PASSWORD}{_ASSIGNED}{_BARE}", is_literal),
    Rule(
        "spoken password",
        r"(?i)\bpass(?:word|phrase|code)(?: (?:for|to|of|on)(?: [\w@.'-]+){1,4}?)? (?:is|was)(?: now| still)?:? +"
        rf"""(?:{_QUOTED}|([^\s"'`]{{3,}}[^\s"'`.,;]))""",
        is_password,
    ),
    Rule("changed password", r"""(?i)\bpassword (?:to )?["'`]?([^\s"'`]{5,}[^\s"'`.,;:)])""", is_coined),
    Rule("assigned key", rf"(?i){_KEY}(?:{_ASSIGNED}| is:? +| \[\S*\]: ){_KEY_VALUE}", is_assigned_key),
    Rule("mentioned key", rf"(?i){_KEY} +{_KEY_VALUE}", is_mentioned_key),
    Rule("AWS key pair", r"(?:AKIA|ASIA)[A-Z0-9]{16}[,\t :]+([A-Za-z0-9/+]{40})"),
)
