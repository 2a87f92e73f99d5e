"""The choices that several front ends offer, each in a few words."""

MODES = {
    "read-only": "changes nothing",
    "ask": "asks before each change",
    "auto": "works in a sandbox, and asks to leave it",
    "trusted": "no sandbox; asks only for system paths",
}
COMMANDS = {
    "review": "have the uncommitted changes reviewed",
    "direct": "let Main edit and run things itself",
    "done": "leave direct mode",
    "undo": "take back the latest request's changes",
    "redo": "bring them back",
}
REVIEW = "Review my uncommitted changes."  # What /review says for the user.
STAGES = {
    "setup": "record how to build, test and release, in AGENTS.md",
    "requirements": "clarify a wish into a PRD",
    "design": "design it, and stop there",
    "tasks": "split the design into vertical slices",
    "code": "carry out those tasks, test first",
    "flow": "triage, then go from design to review",
    "release": "propose a version, and publish on your yes",
}
