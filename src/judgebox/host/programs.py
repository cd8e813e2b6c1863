"""Finding the host's own tools."""

import os


def system_program(name: str) -> str | None:
    """Return a program's path. The distribution's is first, as permissions go by the path."""
    import shutil

    folders = filter(os.path.isabs, ("/usr/bin", *os.get_exec_path()))
    return shutil.which(name, path=os.pathsep.join(folders))
