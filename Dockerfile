# The full image has a compiler, which Faust needs on Arm, where it has no wheel.
FROM python:3.15 AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/whenwhere
RUN /opt/whenwhere/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.15-slim
COPY --from=build /opt/whenwhere /opt/whenwhere
RUN install --directory --owner 10001 --group 10001 /var/cache/whenwhere
# The volume keeps it writable under a read-only root.
VOLUME /var/cache/whenwhere
# Kernels that are compiled for no processor in particular serve wherever the image runs.
ENV PATH=/opt/whenwhere/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/whenwhere/kernels \
    NUMBA_CPU_NAME=generic \
    MPLCONFIGDIR=/var/cache/whenwhere/matplotlib \
    WHENWHERE_WEB_HOST=0.0.0.0 \
    WHENWHERE_WEB_PORT=6066
RUN python -m whenwhere.offline.compile_ahead
USER 10001:10001
EXPOSE 6066
HEALTHCHECK --interval=10s --start-period=1m \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:' + os.environ['WHENWHERE_WEB_PORT'] + '/readyz')"]
ENTRYPOINT ["whenwhere"]
CMD ["worker"]
