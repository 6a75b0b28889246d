"""Runs a command, and prints its wall seconds, CPU seconds and peak memory after its output.

A process starts with its parent's peak memory as its own, so the parent must be as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(f"\n{time.perf_counter() - start} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}", end="")
    sys.exit(os.waitstatus_to_exitcode(status))
