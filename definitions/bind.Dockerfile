# The bind model: an image with no MPI. See bind.def.
#
#   cd definitions && docker build -f bind.Dockerfile -t hpcc-bind .

FROM debian:bookworm-slim
RUN mkdir -p /opt/hpcc-study
