"""Code fences in Markdown that holds other people's text."""

import re


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def closed(markdown: str) -> str:
    """A fence that is left open would take in all that follows."""
    if "```" not in markdown and "~~~" not in markdown:
        return markdown
    from markdown_it import MarkdownIt

    last = MarkdownIt().disable("inline").parse(f"{markdown}\n\nwhat follows")[-1]
    return f"{markdown}\n{last.markup}" if last.type == "fence" else markdown
