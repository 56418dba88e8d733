# SPDX-License-Identifier: GPL-2.0-or-later
# Waits for SIGUSR1, runs Sphinx with these arguments, and prints the share of its CPU time
# that each of three phases took by the thread's own clock.
import signal
import sys
import time

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
signal.sigwait([signal.SIGUSR1])

from sphinx.builders import Builder
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.cmd import build

spent: dict[str, float] = {}


def clock(owner: object, name: str) -> None:
    inner = getattr(owner, name)

    def timed(*arguments: object) -> None:
        start = time.thread_time()
        inner(*arguments)
        spent[name] = spent.get(name, 0) + time.thread_time() - start

    setattr(owner, name, timed)


clock(Builder, "read_doc")
clock(StandaloneHTMLBuilder, "write_doc")
clock(StandaloneHTMLBuilder, "gen_pages_from_extensions")
clock(build, "main")
build.main(sys.argv[1:])
whole = spent.pop("main")
for name, seconds in spent.items():
    print(name, 100 * seconds / whole)
