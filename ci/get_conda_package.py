"""Installs one package of conda-forge, without its dependencies, into FOLDER/prefix.

Usage: get_conda_package.py SPEC FOLDER
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(spec: str, folder: Path) -> None:
    gateway = rattler.Gateway(cache_dir=folder / "index")
    channels = await gateway.query(["conda-forge"], [rattler.Platform.current()], [spec], recursive=False)
    newest = max((record for records in channels for record in records), key=lambda record: record.version)
    await rattler.install([newest], folder / "prefix", cache_dir=folder / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    # Its threads can crash an interpreter that shuts down.
    os._exit(0)
