"""A run with an image as its root, beside the host's and `docker run`. TEST_BASE_IMAGE names it."""

import os
import subprocess

from common import begin, medians, row

from judgebox import Sandbox


def compare(image: str, quick: bool) -> None:
    engine = ["docker", "run", "--rm", "--pull=never", "--network=none", image, "/bin/true"]
    with Sandbox() as host, Sandbox(image=image) as rooted:
        assert rooted.run(["/bin/true"]).status == "ok"
        actions = {
            "host": lambda: host.run(["/bin/true"]),
            "image": lambda: rooted.run(["/bin/true"]),
        }
        times = medians(actions, *((1, 5) if quick else (10, 200)))
    times |= medians({"docker": lambda: subprocess.run(engine, check=True)}, 1, 1 if quick else 20)
    cost, gain = times["image"] / times["host"], times["docker"] / times["image"]
    row("on the host", f"{times['host'] * 1000:.2f} ms")
    row("--image", f"{times['image'] * 1000:.2f} ms", cost, "at most 1.2x", cost <= 1.2)
    row("docker run", f"{times['docker'] * 1000:.0f} ms", gain, "at least 50x", gain >= 50)


if __name__ == "__main__":
    quick = begin(__doc__)
    if image := os.environ.get("TEST_BASE_IMAGE"):
        compare(image, quick)
    else:
        row("TEST_BASE_IMAGE is not set", "missing")
