# Build from the project's root: docker build -f deploy/Dockerfile -t twin .
FROM python:3.11-slim-bookworm

# Only the fit uses PyTorch, and its CPU build is gigabytes smaller than the default.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /usr/src/twin
COPY constraints.txt ./
RUN pip install --no-cache-dir --no-deps --constraint constraints.txt --index-url "$TORCH_INDEX" torch
COPY pyproject.toml README.md LICENSE ./
COPY simulators simulators
COPY twin twin
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home --home-dir /var/lib/twin --uid 10001 twin

USER twin
WORKDIR /var/lib/twin
ENV NUMBA_CACHE_DIR=/var/lib/twin/compiled PYTHONUNBUFFERED=1
VOLUME /var/lib/twin
EXPOSE 8350
ENTRYPOINT ["twin"]
CMD ["run", "/etc/twin/twin.toml"]
