"""Judges a URL. It can carry data out, so each host needs the user's consent."""

import glob
from urllib.parse import unquote

from bus.messages.policy import Amendment, Rule
from tools.guard.rules import on_host, ruling
from tools.guard.verdicts import BY_RULE, Denied, ask
from tools.masking import holds_secret, learn_root
from tools.tool import ToolError, Workspace

URL_CHARACTERS = 2000  # The user has to be able to read what they allow.


def admit_fetching(url: str, workspace: Workspace) -> None:
    learn_root(workspace.root)
    if holds_secret(url) or holds_secret(unquote(url)):
        raise Denied("fetching that URL", "It holds a secret, which must not leave this machine.")
    host, site = _host_and_site(url)
    policy, confirm = workspace.host.policy, workspace.host.confirm
    what, title = f"fetching from {site}", f"Fetch from {site}?"
    action = ruling(policy, ["fetch"], on_host(host, site))
    if action == "deny":
        raise Denied(what, BY_RULE)
    if action == "ask":
        ask(confirm, what, title, url)
    elif action is None and policy.mode != "trusted" and not policy.grants.network:
        rule = Rule(action="allow", tool="fetch", pattern=glob.escape(site))
        detail = f"{url}\nA yes covers this host for this job."
        what = f"{what} (no rule says `allow: fetch {site}`)"
        ask(confirm, what, title, detail, Amendment(rules=[rule], covers_job=True))


def _host_and_site(url: str) -> tuple[str, str]:
    """The site has the port too, if that is unusual. The client's own parser decides both."""
    import httpx2

    advice = f"Give a whole http or https URL of up to {URL_CHARACTERS} characters, with no login."
    try:
        parts = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise ToolError(f"Bad URL: {error}. {advice}") from error
    host = parts.raw_host.decode().lower().rstrip(".")
    if parts.scheme not in ("http", "https") or not host or parts.userinfo:
        raise ToolError(advice)
    if len(url) > URL_CHARACTERS or not 0 <= (parts.port or 0) < 2**16:
        raise ToolError(advice)
    return host, f"{host}:{parts.port}" if parts.port else host
