# One image serves all three services. The build context is the repository's root.

# Any Debian image with Python 3.15 and its venv module.
ARG BASE_IMAGE=python:3.15-slim-bookworm

FROM ${BASE_IMAGE} AS build
# If this folder has wheels (`make wheels`), the build uses them and needs no network.
ARG WHEELS=deploy/wheels
COPY ${WHEELS} /wheels
COPY requirements/rig.txt /
ENV PIP_FIND_LINKS=/wheels PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/natstim \
    && if ls /wheels/*.whl >/dev/null 2>&1; then /opt/natstim/bin/pip config --site set global.no-index true; fi \
    && /opt/natstim/bin/pip install -q -r /rig.txt
# Optional packages from the index, as in compose.lsl.yaml.
ARG PACKAGES=
RUN [ -z "$PACKAGES" ] || /opt/natstim/bin/pip install -q $PACKAGES
COPY pyproject.toml README.md LICENSE /source/
COPY natstim /source/natstim
COPY services /source/services
RUN /opt/natstim/bin/pip install -q --no-deps /source
# The lab's own packages, and VPixx's: each a folder, a wheel or a source archive.
COPY deploy/plugins /plugins
RUN for package in /plugins/*; do [ ! -e "$package" ] || /opt/natstim/bin/pip install -q "$package" || exit 1; done

FROM ${BASE_IMAGE}
COPY tools/install-debian-packages /usr/local/bin/
# Pillow's wheels bring raqm, which needs libfribidi to lay out Arabic, Hebrew and Indic scripts.
RUN install-debian-packages libgl1 libglx-mesa0 libgl1-mesa-dri libegl1 libglu1-mesa libxrandr2 \
        libxxf86vm1 libpulse0 libfribidi0 fontconfig fonts-dejavu-core fonts-noto-core \
        fonts-noto-cjk libxkbcommon0 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/natstim /opt/natstim
ENV PATH=/opt/natstim/bin:$PATH NATSTIM_HOME=/natstim HOME=/tmp PYTHONUNBUFFERED=1
# `natstim pair` writes its file here, where the host can see it.
WORKDIR /natstim/config
USER 1000:1000
ENTRYPOINT ["natstim"]
