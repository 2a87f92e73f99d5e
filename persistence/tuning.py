"""config.yaml: the user's, and over it that of a project which they trust."""

from bus.messages.settings import Tuning
from persistence import trust
from persistence.config import read_yaml
from persistence.layout import Project, home


def load_tuning(project: Project) -> Tuning:
    tuning = read_yaml(home() / "config.yaml", Tuning)
    if trust.standing(project) != "trusted":
        return tuning
    own = read_yaml(project.shared / "config.yaml", Tuning)
    return tuning.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})
