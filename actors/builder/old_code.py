"""Runs tests without the job's changes: does a new test catch the bug, did a failure come first?"""

from actors.builder.workshop import Workshop
from actors.context.results import listed
from bus.messages.builder import TestOldCode, TestOtherTree
from bus.messages.conversation import ToolOutput
from toolchain.cpp.files import in_test_folder, named_as_test
from toolchain.interfaces import is_build_configuration
from toolchain.report import render_tests


def answer(inquiry: TestOldCode, workshop: Workshop) -> ToolOutput:
    """It has no signatures, since a failure here is no setback."""
    start, now = inquiry.start_tree, workshop.snapshots.take()
    if not (start and workshop.snapshots.holds(start)):
        return ToolOutput(text="The starting tree is not stored here.", is_error=True)
    changed = [change.path for change in workshop.changes(start, now)]
    kept = [
        p for p in changed if in_test_folder(p) or named_as_test(p) or is_build_configuration(p)
    ]
    order = TestOtherTree(tree=start, restored=kept, origin=now, filter=inquiry.filter)
    result = workshop.test_copy(order).result
    title = f"On the starting tree, with your {listed(kept)}:" if kept else "On the starting tree:"
    return ToolOutput(text=f"{title}\n{render_tests(result)}", artifact=result.log)
