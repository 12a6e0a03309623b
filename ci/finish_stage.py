"""Frees a staged folder from the machine's C++ runtime, and adds the licences of its libraries.

Usage: finish_stage.py FOLDER TOOLCHAIN

C++20 needs a newer libstdc++ than a machine with glibc 2.28 has, so the folder brings its own. A
demand for one of its newer symbol versions reads as a demand on the machine, so those are dropped.
The symbols then bind by name, to the runtime in the folder.
"""

import json
import shutil
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

#: The newest that manylinux_2_28 promises.
PROMISED = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
UNVERSIONED = (1).to_bytes(2, "little")
#: Built in from their headers, so no library's name shows them.
HEADER_PACKAGES = {"cereal", "cli11", "eigen", "nlohmann_json", "rapidjson", "tomlplusplus"}


def is_promised(version: str) -> bool:
    family, _, numbers = version.partition("_")
    return family not in PROMISED or tuple(map(int, numbers.split("."))) <= PROMISED[family]


def drop_newer_versions(path: Path) -> None:
    data = bytearray(path.read_bytes())
    with path.open("rb") as file:
        elf = ELFFile(file)
        needs, symbols = (elf.get_section_by_name(name) for name in (".gnu.version_r", ".gnu.version"))
        if needs is None:
            return
        dropped = set()
        start = needs["sh_offset"]
        for library, versions in needs.iter_versions():
            entries, place = [], start + library["vn_aux"]
            for version in versions:
                entries.append((place, version))
                place += version["vna_next"]
            for place, version in entries:
                if not is_promised(version.name):
                    dropped.add(version["vna_other"])
                    # The entry stays in its list, with the hash and the name of an old version.
                    old = next(at for at, each in entries if is_promised(each.name))
                    data[place : place + 4] = data[old : old + 4]
                    data[place + 8 : place + 12] = data[old + 8 : old + 12]
            start += library["vn_next"]
        for place in range(symbols["sh_offset"], symbols["sh_offset"] + symbols["sh_size"], 2):
            if int.from_bytes(data[place : place + 2], "little") in dropped:
                data[place : place + 2] = UNVERSIONED
    path.write_bytes(data)


def copy_licences(top: Path, toolchain: Path) -> None:
    shipped = {f"lib/{library.name}" for library in (top / "lib").iterdir()}
    for path in (toolchain / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        if record["name"] in HEADER_PACKAGES or shipped.intersection(record["files"]):
            folder = top / "licenses" / record["name"]
            folder.mkdir()
            (folder / "NAME").write_text(f"{record['name']} {record['version']}: {record['license']}\n")
            texts = Path(record["extracted_package_dir"]) / "info/licenses"
            if texts.exists():
                shutil.copytree(texts, folder, dirs_exist_ok=True)
            for name in record["files"]:
                if name.startswith("share/licenses/"):
                    shutil.copy(toolchain / name, folder)


if __name__ == "__main__":
    stage = Path(sys.argv[1])
    for binary in (*(stage / "bin").iterdir(), *(stage / "lib").iterdir()):
        drop_newer_versions(binary)
    copy_licences(stage, Path(sys.argv[2]))
