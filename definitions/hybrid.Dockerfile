# The hybrid model: the same script as in hybrid.def, so both hold the same MPI, BLAS and HPCC.
#
#   cd definitions && tar -ch . | docker build -f hybrid.Dockerfile -t hpcc-hybrid -
#
# Three of the folders are links to runners/native, which tar follows and Docker does not.

FROM debian:bookworm-slim
COPY image /opt/source/image
COPY hpcc /opt/source/hpcc
COPY record /opt/source/record
COPY programs /opt/source/programs
RUN bash /opt/source/image/install.sh
