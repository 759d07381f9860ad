#!BuildTag: kite:v%%kite_version%%
FROM registry.suse.com/bci/bci-base:latest
RUN zypper --non-interactive install kite
