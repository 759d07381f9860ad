#!BuildTag: %%IMG_PREFIX%%owl:1.4.0
#!BuildTag: %%IMG_PREFIX%%owl:1.4.0-%RELEASE%
#!BuildTag: %%IMG_PREFIX%%owl:latest
FROM registry.suse.com/bci/bci-base:15.7
RUN zypper --non-interactive install --no-recommends owl && zypper clean --all
ENTRYPOINT ["/usr/bin/owl"]
