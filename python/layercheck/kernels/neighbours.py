"""The user's own modules, which a file of kernels imports."""

import os
import sys
from importlib import machinery
from pathlib import Path
from types import CodeType

STANDARD_LIBRARY = Path(os.__file__).parent
kernel_folders: set[str] = set()
opened_folders: list[str] = []
"""Those of them that were not on the path before."""


def is_installed(path: str) -> bool:
    return Path(path).is_relative_to(STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(
        Path(path).parts
    )


def own_modules() -> list[str]:
    """The source files of the imported modules that no installer put there."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return [
        file
        for file in files
        if isinstance(file, str) and file.endswith(".py") and not is_installed(file) and os.path.isfile(file)
    ]


class TextLoader(machinery.SourceFileLoader):
    """Cached bytecode outlives an edit that keeps a file's size and second, and would be the wrong kernel."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def find_in_text(folder: str) -> machinery.FileFinder:
    """A path hook for the kernels' folders and those below them."""
    if (
        is_installed(folder)
        or not os.path.isdir(folder)
        or not any(map(Path(folder).resolve().is_relative_to, kernel_folders))
    ):
        raise ImportError
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (TextLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def open_folder(folder: str) -> None:
    """Lets a file import its neighbours. They come after the installed packages, so that they shadow none."""
    if find_in_text not in sys.path_hooks:
        sys.path_hooks.insert(0, find_in_text)
    kernel_folders.add(folder)
    sys.path_importer_cache.pop(folder, None)
    if folder in sys.path and folder not in opened_folders:
        return
    others = [other for other in opened_folders if other != folder]
    # Two versions of a kernel may each have a helper module of one name.
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__") or "", name.partition(".")[0]
        is_neighbour = any(file.startswith((f"{other}/{top}.", f"{other}/{top}/")) for other in others)
        if is_neighbour and top != "layercheck" and any(Path(folder, each).exists() for each in (top, f"{top}.py")):
            del sys.modules[name]
    opened_folders[:] = [folder, *others]
    sys.path[:] = [entry for entry in sys.path if entry not in opened_folders] + opened_folders
