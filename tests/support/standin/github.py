"""A strict stand-in for GitHub's REST API, over a real bare repository.

The real `gh` reaches it through its `http_unix_socket` setting, and git through `insteadOf`.
"""

import json
import re
import shutil
import socketserver
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

HOST, REPOSITORY, LOGIN = "github.localhost", "acme/calc", "ada"
TOKEN = "dummy-token-of-the-stand-in"
URL, API = f"https://{HOST}/{REPOSITORY}", f"http://api.{HOST}"
PAGE = 2  # Whatever is asked for, so that every listing has pages.
CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)", re.IGNORECASE)
ROUTES = []


class Refusal(Exception):
    def __init__(self, status, message, *errors, headers=()):
        self.answer = status, {"message": message, "errors": list(errors)}, dict(headers)


def route(method, path):
    def register(function):
        whole = path if path.startswith("/") else f"/repos/{REPOSITORY}/{path}".rstrip("/")
        ROUTES.append((method, re.compile(whole), function))
        return function

    return register


class GitHub:
    def __init__(self, folder):
        self.folder, self.bare = folder, folder / "remote.git"
        self.issues, self.pulls, self.reviews, self.children = {}, {}, {}, {}
        self.comments = {}
        self.requests, self.violations = [], []
        self.ci = (
            lambda sha: {}
        )  # Job name -> None while it runs, "" if it passed, or else its log.
        self.statuses = []  # Of a service other than Actions.
        self.workflows = []
        self.before, self.after = {}, {}  # By route's name: called once, outside the lock.
        self.limits = []  # Status and headers, for each of the next requests.
        self.protected = False
        self._logs, self._lock = [], threading.Lock()
        self._socket = Path(tempfile.mkdtemp(prefix="gh-"), "api")  # A socket's path is short.
        self._server = socketserver.ThreadingUnixStreamServer(str(self._socket), Handler)
        self._server.github, self._server.daemon_threads = self, True

    def __enter__(self):
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.bare], check=True)
        (self.folder / "gh").mkdir()
        (self.folder / "gh/config.yml").write_text(f"http_unix_socket: {self._socket}\n")
        (self.folder / "gitconfig").write_text(
            f'[url "{self.bare}"]\ninsteadOf = {URL}.git\n'
            "[user]\nname = Ada\nemail = ada@example.invalid\n"
        )
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._socket.parent)

    @property
    def env(self):
        return {
            "GH_CONFIG_DIR": str(self.folder / "gh"),
            "GH_HOST": HOST,
            "GH_TOKEN": TOKEN,
            "GH_ENTERPRISE_TOKEN": TOKEN,
            "GIT_CONFIG_GLOBAL": str(self.folder / "gitconfig"),
        }

    def host(self, root):
        """Become the origin of the repository at `root`."""
        for command in (
            ["remote", "add", "origin", f"{URL}.git"],
            ["push", "-q", self.bare, "main"],
        ):
            subprocess.run(["git", *command], cwd=root, check=True)

    def git(self, *arguments):
        identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@example.invalid"]
        command = ["git", *identity, "--git-dir", self.bare, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def push_to(self, branch):
        """Somebody else's commit."""
        commit = self.git("commit-tree", f"{branch}^{{tree}}", "-p", branch, "-m", "Unreviewed")
        self.git("update-ref", f"refs/heads/{branch}", commit)

    def add_issue(self, title, body, login=LOGIN):
        number = len(self.issues) + 1
        self.issues[number] = {
            "id": 9000 + number,
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "state_reason": None,
            "user": {"login": login},
            "html_url": f"{URL}/issues/{number}",
        }
        return self.issues[number]

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        if not url.path.startswith("/signed/") and headers["Authorization"] != f"token {TOKEN}":
            raise Refusal(401, "Bad credentials")
        if self.limits:
            status, told = self.limits.pop(0)
            raise Refusal(status, "API rate limit exceeded", headers=told)
        for verb, path, function in ROUTES:
            if verb == method and (found := path.fullmatch(url.path)):
                self.before.pop(function.__name__, lambda: None)()
                with self._lock:
                    self.requests.append(function.__name__)
                    paging = {k: int(query.pop(k)) for k in ("page", "per_page") if k in query}
                    status, content, *more = function(self, *found.groups(), **query, **body)
                self.after.pop(function.__name__, lambda: None)()
                if method == "GET" and not more:
                    return status, *_page(content, url.path, query, **paging)
                return status, content, dict(*more)
        if url.path.startswith(f"/repos/{REPOSITORY}"):
            self.violations.append(f"{method} {target}")
        raise Refusal(404, "Not Found")

    # A route's parameters are the documented ones that it knows. Any other is a violation.

    @route("GET", "/user")
    def user(self):
        return 200, {"login": LOGIN}

    @route("GET", "")
    def repository(self):
        rights = {"permissions": {"push": True}, "has_issues": True, "allow_squash_merge": True}
        return 200, {"full_name": REPOSITORY, "default_branch": "main", **rights}

    @route("GET", "issues")
    def list_issues(self, state="open", creator=None):
        """The newest first, and with the pull requests."""
        issues = (
            each for each in reversed(self.issues.values()) if state in ("all", each["state"])
        )
        return 200, [each for each in issues if creator in (None, each["user"]["login"])]

    @route("POST", "issues")
    def create_issue(self, title, body=None):
        _check_text(title, body)
        return 201, self.add_issue(title, body)

    @route("GET", r"issues/(\d+)")
    def get_issue(self, number):
        if int(number) not in self.issues:
            raise Refusal(404, "Not Found")
        return 200, self.issues[int(number)]

    @route("PATCH", r"issues/(\d+)")
    def update_issue(self, number, **fields):
        assert fields.keys() <= {"title", "body", "state", "state_reason"}
        issue = self.get_issue(number)[1]
        _check_text(fields.get("title", issue["title"]), fields.get("body"))
        issue.update(fields)
        return 200, issue

    @route("GET", r"issues/(\d+)/sub_issues")
    def list_sub_issues(self, number):
        return 200, [self.issues[child] for child in self.children.get(int(number), [])]

    @route("POST", r"issues/(\d+)/sub_issues")
    def add_sub_issue(self, number, sub_issue_id):
        child = self.get_issue(sub_issue_id - 9000)[1]  # An id is no number.
        if any(child["number"] in children for children in self.children.values()):
            raise Refusal(422, "Sub issue may only have one parent")
        self.children.setdefault(int(number), []).append(child["number"])
        return 201, self.issues[int(number)]

    @route("GET", r"issues/(\d+)/comments")
    def list_comments(self, number):
        return 200, self.comments.get(int(number), [])

    @route("POST", r"issues/(\d+)/comments")
    def create_comment(self, number, body):
        self.comments.setdefault(int(number), []).append({"body": body})
        return 201, {"body": body}

    @route("PATCH", r"pulls/(\d+)")
    def update_pull(self, number, state):
        return self.update_issue(number, state=state)

    @route("GET", "pulls")
    def list_pulls(self, head, state="open"):
        pulls = (self.get_pull(number)[1] for number in reversed(self.pulls))
        owner = REPOSITORY.partition("/")[0]
        pulls = (each for each in pulls if head == f"{owner}:{each['head']['ref']}")
        return 200, [each for each in pulls if state in ("all", each["state"])]

    @route("POST", "pulls")
    def create_pull(self, title, head, base, body=None):
        _check_text(title, body)
        if self.list_pulls(f"acme:{head}")[1]:
            raise Refusal(422, "Validation Failed", {"message": "A pull request already exists"})
        if not self.git("rev-list", f"{base}..{head}"):
            raise Refusal(422, "Validation Failed", {"message": "No commits between them"})
        issue = self.add_issue(title, body)
        number = issue["number"]
        issue.update(pull_request={}, html_url=f"{URL}/pull/{number}")
        self.pulls[number] = {"head": {"ref": head}, "base": {"ref": base}, "merged_at": None}
        return 201, self.get_pull(number)[1]

    @route("GET", r"pulls/(\d+)")
    def get_pull(self, number):
        issue, pull = self.issues[int(number)], self.pulls[int(number)]
        if issue["state"] == "open":
            pull["head"]["sha"] = self.git("rev-parse", pull["head"]["ref"])
        return 200, issue | pull

    @route("GET", r"pulls/(\d+)/reviews")
    def list_reviews(self, number):
        return 200, self.reviews.get(int(number), [])

    @route("POST", r"pulls/(\d+)/reviews")
    def create_review(self, number, commit_id, body, event):
        if event != "COMMENT":
            raise Refusal(422, "Unprocessable Entity", "Can not approve your own pull request")
        self.git("merge-base", "--is-ancestor", commit_id, self.pulls[int(number)]["head"]["ref"])
        review = {"commit_id": commit_id, "body": body, "user": {"login": LOGIN}}
        self.reviews.setdefault(int(number), []).append(review | {"state": "COMMENTED"})
        return 200, review

    @route("PUT", r"pulls/(\d+)/merge")
    def merge(self, number, merge_method, sha, commit_title, commit_message):
        assert merge_method == "squash"
        pull = self.get_pull(number)[1]
        if sha != pull["head"]["sha"]:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if self.protected:
            raise Refusal(405, "At least 1 approving review is required.")
        base = pull["base"]["ref"]
        try:
            tree = self.git("merge-tree", "--write-tree", base, sha)
        except subprocess.CalledProcessError:
            tree = ""
        if pull["state"] != "open" or not tree:
            raise Refusal(405, "Pull Request is not mergeable")
        commit = self.git("commit-tree", tree, "-p", base, "-m", commit_title, "-m", commit_message)
        self.git("update-ref", f"refs/heads/{base}", commit)
        self.pulls[int(number)]["merged_at"] = "2027-01-01T00:00:00Z"
        for closed in (number, *CLOSES.findall(f"{pull['body']} {commit_message}")):
            self.issues[int(closed)].update(state="closed", state_reason="completed")
        return 200, {"sha": commit, "merged": True}

    @route("GET", r"commits/(\w{40})/check-runs")
    def check_runs(self, sha):
        runs = []
        for name, log in self.ci(sha).items():
            self._logs.append(log)
            runs.append(
                {
                    "id": len(self._logs),
                    "name": name,
                    "status": "in_progress" if log is None else "completed",
                    "conclusion": None if log is None else "failure" if log else "success",
                    "app": {"slug": "github-actions"},
                    "output": {"title": None, "summary": None, "text": None},
                }
            )
        return 200, {"total_count": len(runs), "check_runs": runs}

    @route("GET", r"commits/(\w{40})/status")
    def combined_status(self, sha):
        """With no status at all it is `pending`, for ever."""
        states = {each["state"] for each in self.statuses} or {"pending"}
        state = "failure" if states & {"error", "failure"} else min(states)
        return 200, {"state": state, "total_count": len(self.statuses), "statuses": self.statuses}

    @route("GET", "actions/workflows")
    def list_workflows(self):
        return 200, {"total_count": len(self.workflows), "workflows": self.workflows}

    @route("GET", "actions/runs")
    def workflow_runs(self, head_sha):
        return 200, {"total_count": 0, "workflow_runs": []}

    @route("GET", r"actions/jobs/(\d+)/logs")
    def job_log(self, id):
        return 302, b"", {"Location": f"{API}/signed/{id}"}

    @route("GET", r"/signed/(\d+)")
    def download(self, id):
        lines = (f"2027-01-01T00:00:00.1234567Z {x}\n" for x in self._logs[int(id) - 1].split("\n"))
        return 200, "".join(lines).encode("utf-8-sig"), {}


def _check_text(title, body):
    if not 0 < len(title) <= 256 or len(body or "") > 65536:
        raise Refusal(422, "Validation Failed", {"resource": "Issue", "code": "invalid"})


def _page(content, path, query, page=1, per_page=30):
    key = "total_count" in content and next(k for k, v in content.items() if isinstance(v, list))
    items, size = content[key] if key else content, min(per_page, PAGE)
    if not isinstance(items, list):
        return content, {}
    shown = items[(page - 1) * size : page * size]
    following = urlencode(query | {"per_page": per_page, "page": page + 1})
    link = {"Link": f'<{API}{path}?{following}>; rel="next"'} if page * size < len(items) else {}
    return content | {key: shown} if key else shown, link


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        github, sent = self.server.github, self.rfile.read(int(self.headers["Content-Length"] or 0))
        try:
            answer = github.answer(self.command, self.path, self.headers, json.loads(sent or "{}"))
        except Refusal as refusal:
            answer = refusal.answer
        except (TypeError, KeyError, AssertionError, subprocess.CalledProcessError) as error:
            github.violations.append(f"{self.command} {self.path}: {error!r}")
            answer = Refusal(422, "Invalid request").answer
        status, content, headers = answer
        plain = isinstance(content, bytes)
        data = content if plain else json.dumps(content).encode()
        kind = "text/plain" if plain else "application/json; charset=utf-8"
        self.send_response(status)
        for name, value in (headers | {"Content-Type": kind, "Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_GET

    def log_message(self, *_):
        pass


def git(root, *arguments):
    """In the user's repository."""
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True)
    return done.stdout
