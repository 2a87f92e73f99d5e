"""What a summary must keep: air's own rules, then the user's, then the project's."""

from actors.context.prompts import joined, prompt
from actors.context.rules import project_text
from persistence.layout import Project, home
from persistence.settings.frontmatter import read_document

FILE = "compaction-rules.md"
MOST_CHARACTERS = 8000  # Of one file.


def compaction_rules(project: Project) -> str:
    """A file whose frontmatter has `inherit: false` replaces those before it."""
    rules = [prompt("compactor/rules")]
    for root, name in ((home().resolve(), FILE), (project.root, f".air/shared/{FILE}")):
        text = project_text(root, name)
        if text.startswith("---"):
            document = read_document(root / name)
            text = document.body
            if str(document.fields.get("inherit")).lower() in ("false", "no"):
                rules.clear()
        rules.append(text[:MOST_CHARACTERS])
    return joined(*rules)
