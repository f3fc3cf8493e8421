"""`warpmeans info`."""

from argparse import Namespace

from .. import _core
from .._text.wording import counted
from .terminal import open_console, print_facts


def run(options: Namespace) -> int:
    cpu, cards = _core.cpu_info(), _core.list_cards()
    facts = [
        ("Version", f"warpmeans {_core.__version__}"),
        ("Backends", "reference, cpu" + ", cuda" * _core.has_cuda_backend()),
        ("CPU", f"{counted(cpu.threads, 'thread')}, instruction set {cpu.instruction_set}"),
    ]
    for ordinal, card in enumerate(cards):
        text = (
            f"{card.name}, compute capability {card.compute_capability / 10}, "
            f"{card.memory_bytes / 2**30:.0f} GiB"
        )
        reason = _core.why_no_gpu(ordinal)
        facts.append((f"cuda:{ordinal}", f"{text}; not used: {reason}" if reason else text))
    if not cards:
        facts.append(("GPU", f"not used: {_core.why_no_gpu()}"))
    print_facts(open_console(), facts)
    return 0
