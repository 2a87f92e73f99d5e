"""The places that the sandbox opens or hides, relative to the user's home."""

import os
from pathlib import Path

CREDENTIALS = (
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".cache/git/credential",
    ".password-store",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    # Clouds, forges and registries.
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/gh",
    ".config/glab-cli",
    ".config/rclone",
    ".docker",
    ".kube",
    ".vault-token",
    ".terraform.d/credentials.tfrc.json",
    ".pgpass",
    ".npmrc",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".cache/huggingface/token",
    ".conan2/credentials.json",
    # Other agents.
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".qwen",
    ".pi",
    ".aider.conf.yml",
    ".config/github-copilot",
    ".local/share/opencode",
    # Browsers' cookies, and passwords that were typed.
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    ".bash_history",
    ".zsh_history",
)

# Only the parts that hold data: a tool's settings and hooks would later run outside.
CACHES = (
    ".cache/ccache",
    ".ccache",
    "Library/Caches/ccache",
    ".cache/sccache",
    "Library/Caches/Mozilla.sccache",
    ".distcc/lock",
    ".distcc/state",
    ".conan2/p",
    ".conan/data",
    ".cache/vcpkg",
    ".cache/CPM",
)
# A variable that moves a cache, and the parts of its folder that hold data.
MOVED_CACHES = {
    "CCACHE_DIR": ("",),
    "SCCACHE_DIR": ("",),
    "DISTCC_DIR": ("lock", "state"),
    "CONAN_HOME": ("p",),
    "VCPKG_ROOT": ("downloads", "buildtrees", "packages"),
    "VCPKG_DOWNLOADS": ("",),
    "VCPKG_DEFAULT_BINARY_CACHE": ("",),
    "CPM_SOURCE_CACHE": ("",),
}


def credential_places(user: Path) -> list[Path]:
    """With gh's folder, wherever the user has moved it."""
    moved = (os.environ.get("GH_CONFIG_DIR"), os.path.join(os.getenv("XDG_CONFIG_HOME", ""), "gh"))
    places = [*CREDENTIALS, *(place for place in moved if place and os.path.isabs(place))]
    return list(dict.fromkeys(user / place for place in places))
