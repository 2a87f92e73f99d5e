"""What a node announces of itself."""

import os
import shutil

from bus.messages.nodes import NodeJoined
from toolchain.jobs import usable_cores

COMPILERS = ("g++", "clang++", "c++", "icpx", "nvcc")


def facts_of(node: str) -> NodeJoined:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (granted := os.environ.get("SLURM_MEM_PER_NODE", "")).isdecimal() and int(granted):
        memory = int(granted) * 2**20
    names = dict.fromkeys([*os.environ.get("CXX", "").split()[-1:], *COMPILERS])
    compilers = [name for name in names if shutil.which(name)]
    return NodeJoined(node=node, cores=usable_cores(), memory=memory, compilers=compilers)
