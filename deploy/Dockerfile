# The workers' images: `make flink-image` and `make dataflow-image`.
# Python's minor version must be the submitter's, and Beam's that of constraints.txt.
ARG PYTHON_VERSION=3.11
ARG BEAM_VERSION=2.77.0
ARG FLINK_VERSION=1.20.3
ARG LAUNCHER_TAG=20230622_RC00

FROM flink:${FLINK_VERSION}-java17 AS flink-release
FROM apache/beam_python${PYTHON_VERSION}_sdk:${BEAM_VERSION} AS beam-release
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:${LAUNCHER_TAG} AS launcher

# The full image has the C compiler.
FROM python:${PYTHON_VERSION}-bookworm AS build
WORKDIR /opt/crawlmill
COPY . .
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .


FROM python:${PYTHON_VERSION}-slim-bookworm AS crawlmill
ARG EXTRAS=s3,gcp
WORKDIR /opt/crawlmill
COPY constraints.txt ./
COPY deploy/dataflow/launch.py deploy/dataflow/
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir --constraint constraints.txt "$(echo /wheels/*.whl)[${EXTRAS}]" \
    && pip check \
    && crawlmill-worker --help
WORKDIR /


FROM crawlmill AS dataflow
ARG IMAGE
COPY --from=beam-release /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/opt/crawlmill/deploy/dataflow/launch.py \
    CRAWLMILL_IMAGE=${IMAGE}
ENTRYPOINT ["/opt/apache/beam/boot"]


FROM crawlmill AS trainer
# torch.compile needs a C compiler, and NCCL the verbs libraries for InfiniBand and RoCE.
# PyPI's torch brings its own CUDA 13, which needs a driver of release 580 or later on the node.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ libibverbs1 ibverbs-providers librdmacm1 \
    && rm -rf /var/lib/apt/lists/*
# GKE mounts the driver here, and tells no one.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=${PATH}:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility


FROM crawlmill AS flink
# Debian keeps only its latest build of a package, so a pin would break with each security update.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 9999 --create-home flink
COPY --from=flink-release --chown=9999 /opt/flink /opt/flink
ENV PATH=/opt/flink/bin:${PATH}
USER 9999
ENTRYPOINT ["tini", "--"]
