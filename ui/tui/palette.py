"""The colours, for Textual's widgets and for text alike."""

from dataclasses import dataclass

from textual.theme import Theme

GOOD = {"verified", "answered", "completed", "approved", "fixed", "passed"}
GOOD |= {"designed", "planned", "merged", "released", "documented"}


@dataclass(frozen=True)
class Palette:
    name: str
    background: str
    surface: str
    text: str
    muted: str
    rule: str
    accent: str
    worker: str
    good: str
    warn: str
    bad: str
    added: str  # Backgrounds of a diff's lines.
    removed: str
    code: str  # A Pygments style.

    def theme(self) -> Theme:
        return Theme(
            name=f"air-{self.name}",
            dark=self.name == "dark",
            primary=self.accent,
            secondary=self.worker,
            accent=self.warn,
            success=self.good,
            warning=self.warn,
            error=self.bad,
            foreground=self.text,
            background=self.background,
            surface=self.surface,
            panel=self.surface,
        )

    def for_status(self, status: str) -> str:
        if status in GOOD:
            return self.good
        return self.bad if status == "failed" else self.warn


PALETTES = {
    "dark": Palette(
        name="dark",
        background="#14161b",
        surface="#1e2129",
        text="#dde1e8",
        muted="#8b93a3",
        rule="#363b47",
        accent="#6cb6ff",
        worker="#c9a2f5",
        good="#6fcf87",
        warn="#e8bf62",
        bad="#f47f7a",
        added="#18301f",
        removed="#3a1d1f",
        code="github-dark",
    ),
    "light": Palette(
        name="light",
        background="#ffffff",
        surface="#f1f3f6",
        text="#22262e",
        muted="#656d7b",
        rule="#d0d5dd",
        accent="#0a62c9",
        worker="#7a3fc4",
        good="#1a7a38",
        warn="#8f6200",
        bad="#c62a30",
        added="#dff7e4",
        removed="#ffe5e4",
        code="default",
    ),
}
