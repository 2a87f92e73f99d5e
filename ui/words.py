"""Numbers, in few characters."""

from bus.messages.conversation import Budget, Shrunk, Usage
from bus.messages.nodes import NodeJoined


def count(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def gigabytes(size: int) -> str:
    return f"{size / 2**30:.{int(size < 10 * 2**30)}f} GB"


def machine(node: NodeJoined) -> str:
    cores = f"{node.cores} core{'s' * (node.cores != 1)}"
    return f"{cores}, {gigabytes(node.memory)}, {' '.join(node.compilers) or 'no compiler'}"


def cost(usage: Usage) -> str:
    if usage.requests and usage.unpriced_requests == usage.requests:
        return "$?"
    return f"${usage.cost:.2f}" + "+" * bool(usage.unpriced_requests)


def allowance(budget: Budget) -> str:
    limits = [f"{count(budget.tokens)} tokens"] if budget.tokens is not None else []
    limits += [f"${budget.dollars:.2f}"] if budget.dollars is not None else []
    return " or ".join(limits) or "without limit"


def shrinking(shrunk: Shrunk) -> str:
    what = "compacted" if shrunk.how == "compacted" else "trimmed of long tool results"
    return f"context {what}: about {count(shrunk.before)} to {count(shrunk.after)} tokens"


def spending(usage: Usage) -> str:
    cached = (
        f" ({usage.cache_read_tokens / usage.input_tokens:.0%} cached)"
        if usage.input_tokens
        else ""
    )
    return (
        f"{count(usage.input_tokens)} in{cached}, {count(usage.output_tokens)} out, {cost(usage)}"
    )
