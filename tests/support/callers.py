"""A sandbox as root or as an ordinary user calls it. Under root, the latter is in a worker."""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import judgebox
from judgebox.errors import HostError
from judgebox.host import delegation
from judgebox.host.cgroups import Cgroup
from tests.support import ordinary


class Local:
    """A sandbox of this process."""

    def __init__(self, **options):
        self.uid = os.geteuid()
        self._sandbox = judgebox.Sandbox(**options)

    def __getattr__(self, name):
        return getattr(self._sandbox, name)


class OrdinaryUser:
    """A user with no privilege, who owns a home and cgroups below this process's."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="home-"))
        self.cgroups = []
        with contextlib.suppress(HostError):
            for parent in delegation.v1_parents().values():
                self.cgroups.append(Path(tempfile.mkdtemp(prefix="test-", dir=parent)))
        for folder in (self.home, *self.cgroups):
            os.chown(folder, ordinary.USER, ordinary.USER)
        self._made = list(self.cgroups)
        with contextlib.suppress(HostError):
            top = Path(tempfile.mkdtemp(prefix="test-", dir=delegation.v2_parent()))
            top.chmod(0o755)
            parent = delegation.make_leaf(Cgroup(2, str(top), str(top)))
            delegation.chown_delegated(parent, ordinary.USER, ordinary.USER)
            self.cgroups.append(top / delegation.LEAF)
            self._made += [top / delegation.LEAF, Path(parent), top]

    def command(self, *words, cgroups=True):
        joins = [word for folder in self.cgroups for word in ("--join", str(folder)) if cgroups]
        homes = [f"XDG_CACHE_HOME={self.home}/cache", f"XDG_CONFIG_HOME={self.home}/config"]
        return [*ordinary.PREFIX, *joins, "--", "env", *homes, *map(str, words)]

    def close(self):
        shutil.rmtree(self.home)
        for folder in self._made:
            for _ in range(500):
                with contextlib.suppress(OSError):
                    folder.rmdir()
                    break
                time.sleep(0.01)


class Remote:
    """A sandbox in a process of the ordinary user's, which runs the code in `first` beforehand."""

    uid = ordinary.USER

    def __init__(self, user, first="", **options):
        self._worker = subprocess.Popen(
            user.command(sys.executable, "-m", __name__, first),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
        )
        pickle.dump(options, self._worker.stdin)

    def _ask(self, name, args=None, kwargs=None):
        pickle.dump((name, args, kwargs), self._worker.stdin)
        self._worker.stdin.flush()
        answer = pickle.load(self._worker.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def __getattr__(self, name):
        if name in ("isolation", "limiter"):
            return self._ask(name)
        if name.startswith("_") or not hasattr(judgebox.Sandbox, name):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._ask(name, args, kwargs)

    def close(self):
        self._worker.communicate()


def _serve():
    with judgebox.Sandbox(**pickle.load(sys.stdin.buffer)) as sandbox:
        while sys.stdin.buffer.peek(1):
            name, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                answer = getattr(sandbox, name)
                answer = answer if args is None else answer(*args, **kwargs)
            except Exception as error:
                answer = error
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    exec(sys.argv[1])
    _serve()
