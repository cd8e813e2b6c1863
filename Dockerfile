# judgebox with the common toolchains: see docs/containers.md.
ARG BASE=debian:bookworm-slim
FROM $BASE

ARG PACKAGES="gcc g++ libc6-dev default-jdk-headless python3-venv pypy3 nodejs golang-go rustc ruby"
RUN dpkg -s $PACKAGES >/dev/null 2>&1 || { \
        apt-get update && apt-get install -y --no-install-recommends $PACKAGES \
        && rm -rf /var/lib/apt/lists/*; }

# To build with no network, put wheels in wheels/ and give PIP_NO_INDEX=1.
ARG PIP_NO_INDEX=0
ARG EXTRAS=cluster
COPY . /tmp/judgebox
RUN python3 -m venv /opt/judgebox \
    && /opt/judgebox/bin/pip install --no-cache-dir --find-links /tmp/judgebox/wheels "/tmp/judgebox${EXTRAS:+[$EXTRAS]}" \
    && ln -s /opt/judgebox/bin/judgebox /usr/local/bin/ \
    && rm -r /tmp/judgebox \
    && useradd --create-home --uid 1000 judge

WORKDIR /home/judge
ENTRYPOINT ["judgebox", "delegate", "--user", "judge", "--"]
CMD ["judgebox", "doctor"]
