# SPDX-License-Identifier: GPL-2.0-or-later
"""ledger.py MODE [SECONDS]: a workload that knows the truth about itself, for Python 3.9 and later.

The modes `park`, `shares` and `churn` are described in ../interpreters.bash.
"""

import functools
import gc
import os
import sys
import threading
import time
import zlib
from types import FrameType
from typing import Any, Callable, Iterator, Optional

Work = Callable[[], None]


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        total = 0
        for number in range(5000):
            total += number * number  # the hot line


def logged(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def wrapper(*arguments: object) -> None:
        function(*arguments)

    return wrapper


class Ledger:
    def __init__(self, work: Work) -> None:
        work()

    @logged
    def settle(self, work: Work) -> None:
        work()

    @property
    def größe(self) -> Callable[[Work], None]:
        def 計算(work: Work) -> None:
            work()

        return 計算


def nothing() -> None:
    pass


def entries(work: Work) -> Iterator[int]:
    work()
    yield 1


def in_generator(work: Work) -> None:
    sum(entries(work))


def in_task(work: Work) -> None:
    import asyncio

    async def fetch() -> None:
        await asyncio.sleep(0)
        work()

    async def handle() -> None:
        await fetch()

    asyncio.run(handle())


def through_c(work: Work) -> None:
    import ctypes

    def compare(_first: int, _second: int) -> int:
        work()
        return 0

    pointer = ctypes.c_void_p
    callback = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), callback)


def in_constructor(work: Work) -> None:
    for round_number in range(100):  # Until the call is specialised.
        Ledger(nothing if round_number < 99 else work)


def descend(depth: int, work: Work) -> None:
    if depth > 0:
        descend(depth - 1, work)
    else:
        work()


WAYS: list[Callable[[Work], None]] = [
    Ledger(nothing).settle, Ledger(nothing).größe, in_generator, in_task, through_c, in_constructor
]


def print_traceback(frame: Optional[FrameType]) -> None:
    while frame is not None:
        print(frame.f_code.co_name, frame.f_lineno)
        frame = frame.f_back


def park() -> None:
    def stop() -> None:
        print_traceback(sys._getframe()); print("ready", flush=True); time.sleep(600)

    work: Work = stop
    for way in WAYS:
        work = functools.partial(way, work)
    # In a second thread, which without the GIL has its own copy of the bytecode.
    threading.Thread(target=work).start()


def deadlock() -> None:
    first, second, both = threading.Lock(), threading.Lock(), threading.Barrier(3)

    def debit() -> None:
        with first:
            both.wait()
            second.acquire()  # debit waits

    def credit() -> None:
        with second:
            both.wait()
            first.acquire()  # credit waits

    threading.Thread(target=debit).start()
    threading.Thread(target=credit).start()
    both.wait()
    print("ready", flush=True)


def doze(seconds: float) -> None:
    for _ in range(30):
        time.sleep(seconds / 30)


def validate(seconds: float) -> None:
    spin(seconds)


def in_thread(seconds: float) -> None:
    spin(seconds)


def in_worker(seconds: float) -> None:
    spin(seconds)


def compress(seconds: float) -> None:
    data, end = os.urandom(100_000), time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(data)


def timed(name: str, function: Callable[[Any], None], argument: object) -> None:
    start = time.thread_time()
    function(argument)
    print(name, time.thread_time() - start, flush=True)


def shares(seconds: float) -> None:
    part = functools.partial(spin, seconds / 10)
    timed("validate", validate, seconds * 0.3)
    timed("Ledger.settle", WAYS[0], part)
    timed("in_generator", in_generator, part)
    timed("in_task", in_task, part)
    timed("through_c", through_c, part)
    timed("compress", compress, seconds / 10)
    worker = os.fork()
    if worker == 0:
        timed("in_worker", in_worker, seconds / 10)
        os._exit(0)
    threading.Thread(target=timed, args=("in_thread", in_thread, seconds / 10)).start()
    os.waitpid(worker, 0)


def called_back(number: int) -> int:
    return number + 1


def crossings(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(map(called_back, range(2000)))


def lane_0(work: Work) -> None:
    work()


def lane_1(work: Work) -> None:
    work()


def lane_2(work: Work) -> None:
    work()


def churn(seconds: float) -> None:
    number, end = 1000, time.thread_time() + seconds
    while time.thread_time() < end:
        number += 1
        names: dict[str, Any] = {"spin": spin}
        exec(f"def made_{number}(): spin({0.1 if number % 200 == 0 else 0.0005})", names)
        (lane_0, lane_1, lane_2)[number % 3](names.pop(f"made_{number}"))


def tidy(seconds: float) -> None:
    kept, end = [[number] for number in range(200_000)], time.thread_time() + seconds
    while time.thread_time() < end and kept:
        gc.collect()


def deep(seconds: float) -> None:
    sys.setrecursionlimit(10_000)
    descend(500, functools.partial(spin, seconds / 2))
    descend(1500, functools.partial(validate, seconds / 2))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(float, sys.argv[2:]))
