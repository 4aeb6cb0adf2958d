"""Tokens that can be told by their shape alone, most by a prefix that their vendor chose.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import DUMMY, Cue, Finder
from memd.text.redact.rule import Span
from memd.text.redact.second import shapes, values

_START = r"(?:\b|\\n)"  # A word's start, also after a line break that is escaped in JSON.
# These two only fill the rules' samples.
_LONG = DUMMY * 2
_HEX = "0a1b2c3d" * 4

# Each vendor's prefixes, and one of them as a sample. At least twenty random characters must follow.
PREFIXES = {
    "1Password": ("ops_eyJ", "ops_eyJ"),
    "Adobe": ("p8e-", "p8e-"),
    "Aiven": ("AVNS_", "AVNS_"),
    "Alibaba": ("LTAI", "LTAI"),
    "Amazon Bedrock": ("ABSK|bedrock-api-key-", "ABSK"),
    "Apify": ("apify_api_", "apify_api_"),
    "Artifactory": ("AKCp|cmVmdGtu", "AKCp"),
    "Atlassian": ("ATATT3|ATCTT3|ATBB", "ATATT3"),
    "Brevo": ("xkeysib-|xsmtpsib-", "xkeysib-"),
    "Buildkite": ("bkua_|bkct_", "bkua_"),
    "Cerebras": ("csk-", "csk-"),
    "CircleCI": ("CCIPAT_|CCIPRJ_", "CCIPAT_"),
    "Clojars": ("CLOJARS_", "CLOJARS_"),
    "Contentful": ("CFPAT-", "CFPAT-"),
    "Context7": ("ctx7sk-", "ctx7sk-"),
    "Databricks": ("dapi", "dapi"),
    "Docker": ("dckr_oat_|SWMTKN-1-", "dckr_oat_"),
    "Doppler": (r"dp\.(?:pt|st|sa|ct)\.", "dp.pt."),
    "E2B": ("e2b_", "e2b_"),
    "ElevenLabs, Stripe": ("sk_|rk_prod_", "sk_"),
    "Figma": ("figd_", "figd_"),
    "Fireworks": ("fw_", "fw_"),
    "Fly.io": ("fo1_|fm[12][ar]?_", "fm2_"),
    "GitLab": ("gl(?:cbt|ft|imt|agent|oas|soat|ffct)-|GR1348941", "gloas-"),
    "Google": ("1//0", "1//0"),
    "Grafana": ("glc_|glsa_|eyJrIjoi", "glsa_"),
    "Heroku": ("HRKU-", "HRKU-"),
    "HubSpot": ("pat-(?:na|eu)[0-9]-", "pat-na1-"),
    "Jina": ("jina_", "jina_"),
    "LangSmith": ("lsv2_(?:pt|sk)_", "lsv2_pt_"),
    "Mapbox": (r"sk\.eyJ", "sk.eyJ"),
    "Neon": ("napi_", "napi_"),
    "Netlify": ("nf[pcou]_", "nfp_"),
    "New Relic": ("NRAK-|NRII-", "NRAK-"),
    "Nvidia": ("nvapi-", "nvapi-"),
    "OpenShift": ("sha256~", "sha256~"),
    "Perplexity": ("pplx-", "pplx-"),
    "Pinecone": ("pcsk_", "pcsk_"),
    "PlanetScale": ("pscale_(?:tkn|pw|oauth)_", "pscale_pw_"),
    "PostHog": ("phx_", "phx_"),
    "Postman": ("PMAK-", "PMAK-"),
    "Prefect": ("pn[ub]_", "pnu_"),
    "Pulumi": ("pul-", "pul-"),
    "Render": ("rnd_", "rnd_"),
    "Replicate": ("r8_", "r8_"),
    "RubyGems": ("rubygems_", "rubygems_"),
    "Sentry": ("sntry[sua]_", "sntryu_"),
    "Shippo": ("shippo_(?:live|test)_", "shippo_live_"),
    "Shopify": ("shppa_", "shppa_"),
    "Slack": (r"xox[cdo]-|xoxe\.", "xoxc-"),
    "SonarQube": ("sq[upa]_", "squ_"),
    "Sourcegraph": ("sgp_", "sgp_"),
    "Square": ("sq0(?:atp|csp)-", "sq0csp-"),
    "Supabase": ("sb_secret_|sbp_", "sb_secret_"),
    "Tailscale": ("tskey-", "tskey-auth-"),
    "Tavily": ("tvly-", "tvly-dev-"),
    "Together": ("tgp_v1_", "tgp_v1_"),
    "Vault": (r"hv[br]\.", "hvb."),
    "Vercel": ("vc[pkiar]_|vercel_blob_rw_", "vcp_"),
}
_PREFIX = "|".join(prefixes for prefixes, _ in PREFIXES.values())
_TOKEN = re.compile(r"[\w+/=%-]+(?:\.[\w+/=%-]{8,})*", re.ASCII)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{10,}")
_JUDGED_TOKEN_CHARS = 60

# Some tokens have their fixed part in the middle, so their start lies before the cue.
_BOT_ID = re.compile(r"\d{6,12}$")
_BOT_ID_CHARS = 12
_ENTRA_START = re.compile(r"[\w~.]{3}\d$")
_ENTRA_START_CHARS = 4


def _read_prefixed_token(cue: Cue) -> Iterator[Span]:
    """Read a token from its vendor's prefix on, if random characters follow that prefix."""
    start = cue.start + len("\\n") if cue.matched.startswith("\\n") else cue.start
    rest = _TOKEN.match(cue.text, cue.end, cue.end + shapes.JUDGED_CHARS)
    # Ordinary names begin as the short prefixes do, but go on in words.
    runs = _LONG_RUN.findall(rest[0][:_JUDGED_TOKEN_CHARS]) if rest else []
    if any(map(shapes.is_generated, runs)):
        whole = _TOKEN.match(cue.text, cue.end)
        assert whole
        yield start, whole.end()


def _read_whole_cue(cue: Cue) -> Iterator[Span]:
    if shapes.is_random_key(cue.matched):
        yield cue.start, cue.end


def _read_telegram_token(cue: Cue) -> Iterator[Span]:
    digits = _BOT_ID.search(cue.before(_BOT_ID_CHARS))
    if digits and shapes.is_random_key(cue.matched):
        yield cue.start - len(digits[0]), cue.end


def _read_entra_secret(cue: Cue) -> Iterator[Span]:
    if _ENTRA_START.search(cue.before(_ENTRA_START_CHARS)):
        yield cue.start - _ENTRA_START_CHARS, cue.end


def _read_putty_key(cue: Cue) -> Iterator[Span]:
    """Read the lines after `Private-Lines`."""
    yield cue.text.index("\n", cue.start) + 1, cue.end


RULES = (
    Finder(
        "vendor's prefix",
        rf"({_START}(?:{_PREFIX}))[\w+/=%.-]{{20}}",
        _read_prefixed_token,
        "use §.",
        f"tvly-{_LONG}",
        hint=f"{_START}(?:{_PREFIX})",
    ),
    Finder("Telegram", r":AA[\w-]{30,}", _read_telegram_token, "/bot§/getMe", f"1234567890:AA{_LONG[:33]}", hint=":AA"),
    Finder(
        "Resend",
        r"\bre_[A-Za-z0-9]{8}_[A-Za-z0-9]{16,}",
        _read_whole_cue,
        "use §",
        f"re_{DUMMY[:8]}_{_LONG[:24]}",
        hint=r"\bre_",
    ),
    Finder("Notion", r"\bsecret_[A-Za-z0-9]{40,}", _read_whole_cue, "use §", f"secret_{_LONG}abc", hint="secret_"),
    Finder("Neon's password", r"\bnpg_[A-Za-z0-9]{12,}", _read_whole_cue, "use §", f"npg_{DUMMY[:12]}", hint="npg_"),
    Finder(
        "Mailgun, Firecrawl",
        r"\b(?:key|fc)-[0-9a-f]{32}\b",
        _read_whole_cue,
        "use §",
        f"key-{_HEX}",
        hint="(?:key|fc)-",
    ),
    Finder("Mailchimp", r"\b[0-9a-f]{32}-us\d\d?\b", _read_whole_cue, "use §", f"{_HEX}-us6", hint=r"-us\d"),
    Finder("Twilio", r"\bSK[0-9a-f]{32}\b", _read_whole_cue, "use §", f"SK{_HEX}", hint=r"\bSK[0-9a-f]"),
    Finder(
        "Airtable",
        r"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{40,}",
        _read_whole_cue,
        "use §",
        f"pat{DUMMY[:14]}.{_HEX * 2}",
        hint=r"\.[0-9a-f]{8}",
    ),
    Finder(
        "Terraform",
        r"\b\w{14}\.atlasv1\.[\w=-]{40,}",
        _read_whole_cue,
        "use §",
        f"{DUMMY[:14]}.atlasv1.{_LONG}",
        hint="atlasv1",
    ),
    Finder(
        "Discord",
        r"\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
        _read_whole_cue,
        "use §",
        f"M{_LONG[:23]}.G1abcd.{_LONG}",
        hint=r"\.[GXYZ][\w-]{5}\.",
    ),
    Finder("Microsoft Entra", r"Q~[\w~.-]{30,}[\w~-]", _read_entra_secret, "use §", f"abc8Q~{_LONG[:34]}", hint="Q~"),
    Finder(
        "private key in base64",
        r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[\w+/=]{20,}",
        _read_whole_cue,
        "§",
        "LS0tLS1CRUdJTiB" + "QUklWQVRF" + _LONG,
        hint="LS0tLS1",
    ),
    Finder(
        "PuTTY key",
        r"Private-Lines: \d+(?:\n[A-Za-z0-9+/=]{8,})+",
        _read_putty_key,
        "Private-Lines: 1\n§",
        hint="Private-Lines",
    ),
    Finder(
        "webhook's address",
        r"(?:webhook\.office\.com/webhookb2|hooks\.slack\.com/(?:workflows|triggers)|hooks\.zapier\.com/hooks/catch)/",
        values.value_after(values.is_key),
        "https://hooks.slack.com/triggers/§",
    ),
)
