# padlab's HTTP service, with the detector built in so that it starts with no network.
#
#   docker build --tag padlab .
#   docker run --rm --publish 8000:8000 --env PADLAB_TOKEN padlab
#
# For your own detector, put its folder in detectors/, and add --build-arg DETECTOR=detectors/NAME.

FROM python:3.12-slim AS build
ARG DETECTOR=padlab-face
WORKDIR /source
COPY . .
RUN python -m venv /opt/padlab && /opt/padlab/bin/pip install --no-cache-dir ".[serve]"
RUN if [ -d "$DETECTOR" ]; then cp -r "$DETECTOR" /opt/padlab/detector; else /opt/padlab/bin/padlab export "$DETECTOR" --out /opt/padlab/detector; fi
RUN chmod -R a+rX /opt/padlab

FROM python:3.12-slim
COPY --from=build /opt/padlab /opt/padlab
ENV HF_HUB_OFFLINE=1
USER 65534:65534
EXPOSE 8000
# The empty ProxyHandler makes the check ignore HTTP_PROXY, which Docker may pass to every container.
HEALTHCHECK CMD ["/opt/padlab/bin/python", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["/opt/padlab/bin/padlab", "serve", "/opt/padlab/detector", "--host", "0.0.0.0"]
