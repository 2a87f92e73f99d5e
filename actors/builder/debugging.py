"""Answers the debug tool."""

from actors.builder.workshop import Workshop
from bus.messages.conversation import ToolOutput
from bus.messages.debugging import Investigate
from toolchain.cpp.debug import instruments
from toolchain.cpp.debug.programs import is_own, launch_of_command, launch_of_test
from toolchain.cpp.debug.session import Question
from toolchain.cpp.profile import system_of
from toolchain.cpp.system import Launch
from toolchain.parts import Part
from toolchain.profile import Site, Unavailable
from toolchain.profiles import profile_for
from toolchain.rebase import Rebaser
from tools.build import build_output, test_output

NO_CPP = "This needs a C or C++ build, and the project has none. Use `test` or `shell`."


def answer(inquiry: Investigate, workshop: Workshop) -> ToolOutput:
    parts = [part for part in workshop.parts if part.key == "cpp"]
    try:
        if inquiry.action in instruments.SANITIZERS:
            with workshop.locked_tree("build"):
                return _sanitize(
                    inquiry, instruments.sanitized(workshop.site, inquiry.action), parts
                )
        # A core belongs to the program as it was, and a project with no build may have programs.
        builds = inquiry.action != "core" and parts
        target = f"{parts[0].title}:" if parts and len(workshop.parts) > 1 else ""
        if builds and (build := workshop.build(target)).status != "passed":
            return build_output(build)
        with workshop.locked_tree("build"):
            return ToolOutput(text=_observe(inquiry, workshop.site, parts))
    except Unavailable as error:
        return ToolOutput(text=str(error), is_error=True)


def _sanitize(inquiry: Investigate, site: Site, parts: list[Part]) -> ToolOutput:
    if (profile := profile_for(site, parts)) is None:
        raise Unavailable(NO_CPP)
    if not inquiry.argv:
        output = test_output(profile.test(inquiry.test))
        return output.model_copy(update={"text": f"With {inquiry.action}: {output.text}"})
    if (build := profile.build()).status != "passed":
        return build_output(build)
    launch = launch_of_command(site, inquiry.argv)
    if not launch.argv[0].startswith(f"{site.build_root}/"):
        raise Unavailable("That program has no sanitizer. Give its name alone, with no folder.")
    return ToolOutput(text=instruments.run_plainly(site, launch))


def _observe(inquiry: Investigate, site: Site, parts: list[Part]) -> str:
    launch = _launch(inquiry, site, parts)
    if inquiry.action == "pty":
        return instruments.run_on_terminal(site, launch, inquiry.input)
    if inquiry.action == "run":
        question = Question(instruments.RUN_SECONDS, None, inquiry.at, inquiry.expressions)
    elif is_own(site, core := site.root / inquiry.at):
        question = Question(core=core, expressions=inquiry.expressions)
    else:
        raise Unavailable("Set `at` to a core file inside the project.")
    return instruments.inspect(site, launch, question)


def _launch(inquiry: Investigate, site: Site, parts: list[Part]) -> Launch:
    if inquiry.argv:
        return launch_of_command(site, inquiry.argv)
    if (system := system_of(site, parts)) is None:
        raise Unavailable(NO_CPP)
    return launch_of_test(
        parts[0].site(site),
        system,
        Rebaser(site.root, parts[0], parts).own_filter(inquiry.test) or "",
    )
