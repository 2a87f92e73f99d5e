"""What `air init` and /init share: a profile on its way from a scan to project.json."""

from actors.context.profiling import ask_for_profile, evident_profile
from actors.runtime.cluster import Cluster, ClusterGone
from bus.client import Refused
from persistence.errors import ConfigError
from persistence.layout import PROJECT_FILE, Project
from persistence.local import prepare_local
from persistence.scan import Scan, scan_project
from persistence.settings import profile
from persistence.settings.profile import FIELDS, UNKNOWN
from ui.inert import one_line
from ui.link import Link
from ui.words import spending

ONLY_NAMES = "This is what file names alone show."
MIGRATION = f"{PROJECT_FILE} has an older schema. Saving backs it up and migrates it."


def field_named(name: str) -> str:
    if (field := name.strip().lower().replace("-", "_")) not in FIELDS:
        raise ConfigError(f"A profile has no `{one_line(name)}`. Use {', '.join(FIELDS)}.")
    return field


class Draft:
    """Its methods return what to tell the user."""

    def __init__(self, project: Project) -> None:
        self._project, self._scan = project, Scan()
        self.values, self._users = profile.stored_profile(project), profile.users_fields(project)
        self.migrates = profile.needs_migration(project)
        prepare_local(project)

    @property
    def rows(self) -> list[tuple[str, str]]:
        width = profile.VALUE_CHARACTERS
        return [(name, one_line(self.values.get(name, UNKNOWN), width)) for name in FIELDS]

    def scan(self) -> str:
        scan = self._scan = scan_project(self._project)
        self.values = evident_profile(self._project.root, scan) | self.values
        text = f"Scanned {scan.files:,} files in {len(scan.folders):,} folders."
        if scan.unreadable:
            first = one_line(scan.unreadable[0] or ".")
            text += f" {len(scan.unreadable):,} could not be read, such as {first}."
        return text + ("" if scan.complete else " Partial: time ran out; another run gets further.")

    def consult(self, cluster: Cluster) -> str:
        link = Link(cluster, "init")
        try:
            proposed, usage = ask_for_profile(link.bus, self._project.root, self._scan, self._users)
        except (Refused, ClusterGone) as error:
            return f"The model gave no proposal. {error} {ONLY_NAMES}"
        finally:
            link.bus.close()
        self.values |= proposed | self._users
        if not proposed:
            return f"The model's reply held no profile ({spending(usage)}). {ONLY_NAMES}"
        return f"The model has proposed a profile ({spending(usage)})."

    def correct(self, field: str, value: str) -> str:
        for values in (self.values, self._users):
            values.pop(field, None)
            values |= profile.known_fields({field: value})
        text = f"{field} is now {dict(self.rows)[field]}."
        text += f" This may affect {', '.join(FIELDS[field].related)}."
        if field == "build_system":
            text += f" `build.system` in {PROJECT_FILE} chooses what air builds with."
        return text

    def save(self) -> str:
        backup = profile.save_profile(self._project, self.values, self._users)
        kept = f" The old one is {backup.relative_to(self._project.root)}." if backup else ""
        return f"Wrote {PROJECT_FILE}.{kept}"
