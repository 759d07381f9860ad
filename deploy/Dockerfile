# From the repository's root: docker build --file deploy/Dockerfile --tag chartwright .
# With `--build-arg REHEARSAL=on` the image also has etcd and kube-apiserver, for rehearsals.
ARG REHEARSAL=off

# Debian has no helm. Go's checksum database vouches for this source, on any architecture.
FROM golang:1.25-bookworm AS helm
ARG HELM_VERSION=v3.19.0
RUN CGO_ENABLED=0 go install -trimpath \
    -ldflags "-s -w -X helm.sh/helm/v3/internal/version.version=${HELM_VERSION}" \
    "helm.sh/helm/v3/cmd/helm@${HELM_VERSION}"

FROM mambaorg/micromamba:2 AS kubernetes
RUN micromamba create --yes --prefix /tmp/kubernetes --override-channels -c conda-forge \
    kubernetes-server=1.34.3 etcd=3.4.16

FROM node:22-bookworm-slim AS rehearsal-off

FROM rehearsal-off AS rehearsal-on
COPY --from=kubernetes /tmp/kubernetes/bin/etcd /tmp/kubernetes/bin/kube-apiserver /usr/local/bin/

FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY . .
# `npm ci` builds the program too.
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts

FROM rehearsal-${REHEARSAL}
# tini reaps the processes that git leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=node --group=node /data \
    && ln -s /app/dist/cli/main.js /usr/local/bin/chartwright
COPY --from=helm /go/bin/helm /usr/local/bin/helm
COPY --from=build /app/package.json /app/app.yml /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/templates /app/templates
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production CHARTWRIGHT_DATA=/data
# The user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["tini", "--", "chartwright"]
CMD ["serve"]
