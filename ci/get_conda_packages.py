"""Does what `conda create` does, on a machine without conda.

Usage: get_conda_packages.py CHANNEL PREFIX [--no-deps] SPEC...
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(channel: str, prefix: Path, specs: list[str]) -> None:
    downloads = prefix / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    platforms = [rattler.Platform.current(), rattler.Platform("noarch")]
    if specs[0] == "--no-deps":
        found = await gateway.query([channel], platforms, specs[1:], recursive=False)
        records = [max((record for listed in found for record in listed), key=lambda record: record.version)]
    else:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve([channel], specs, gateway=gateway, platforms=platforms, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    code = 0
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # Its errors have no common base.
        print(error, file=sys.stderr, flush=True)
        code = 1
    # Its threads can crash an interpreter that shuts down.
    os._exit(code)
