"""Programs that bring their own Bash scripts for compiling and running."""

import shlex

from msgspec import structs

from judgebox.judging.programs.executor import build_limits
from judgebox.languages.definition import Build, Language
from judgebox.limits import capped
from judgebox.service.job import Job

LAUNCHER = ".judgebox.sh"
"""The program's entry, which starts its run script."""

# The toolchain's self-test runs the same build command, but has no script.
_RUN_IF_PRESENT = '[ ! -e "$0" ] || exec "$BASH" "$0"'

# A run gets the given files and the regular files that the build left. So the launcher is made to
# repeat the rest of what the script did: its deletions, folders and links.
_RUN_AND_RECORD = r"""
[ -e "$0" ] || exit 0
rm -r _build
shopt -s globstar dotglob nullglob
given=(**) launch=$(<"$1") deleted=() folders=() links=()
HOME=$TMPDIR "$BASH" "$0" 2>&1 || exit
for name in "${given[@]}"; do [[ -e $name && ! -L $name ]] || deleted+=("$name"); done
for name in **; do
    if [[ -L $name ]]; then links+=("$name"); elif [[ -d $name ]]; then folders+=("$name"); fi
done
exec >"$1"
[[ ! $deleted ]] || echo "rm -rf --$(printf ' %q' "${deleted[@]}")"
[[ ! $folders ]] || echo "mkdir -p --$(printf ' %q' "${folders[@]}")"
for name in "${links[@]}"; do printf 'ln -s -- %q %q\n' "$(readlink -- "$name")" "$name"; done
echo "$launch"
"""

# No wildcard matches a leading dot, so each hidden folder on a path needs a part of its own.
_ALL_FILES = tuple("**/.*/" * depth + name for depth in range(4) for name in ("**/*", "**/.*"))


def launcher(run_script: str) -> bytes:
    """Return the text of `LAUNCHER`."""
    return f'HOME=$TMPDIR exec "$BASH" {shlex.quote(run_script)}\n'.encode()


def with_build_script(bash: Language, job: Job) -> Language:
    """Return Bash with the job's build script as its compiler, if it has one."""
    if not job.build_script:
        return bash
    if job.run_script:
        command = ("{bash}", "-c", _RUN_AND_RECORD, job.build_script, LAUNCHER)
        build = Build(command, artifacts=_ALL_FILES)
    else:
        build = Build(("{bash}", "-c", _RUN_IF_PRESENT, job.build_script), artifacts=("**/*",))
    limits = capped(build_limits(build), job.max_limits)
    sizes = {"memory": f"{limits.memory}B", "disk": f"{limits.disk}B"}
    return structs.replace(bash, compile=structs.replace(build, cpu_time=limits.cpu_time, **sizes))
