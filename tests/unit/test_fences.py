import pytest

from ui.fences import closed


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("```cpp\nint x;", "\n```"),
        ("````md\n```\ninner\n```", "\n````"),
        ("~~~\n```", "\n~~~"),
        ("```\na\n```cpp", "\n```"),
        ("```\na\n```", ""),
        ("```inline``` code", ""),
        ("> ```\n> The quote's end closes it.", ""),
    ],
)
def test_only_a_fence_that_would_run_on_is_closed(text, added):
    assert closed(text) == text + added
