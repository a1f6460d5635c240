# The hybrid image with Java and librdkafka, for the study `kubernetes`.

FROM debian:bookworm-slim
COPY image /opt/source/image
COPY hpcc /opt/source/hpcc
COPY record /opt/source/record
COPY programs /opt/source/programs
RUN bash /opt/source/image/install.sh
RUN mkdir -p /usr/share/man/man1 && apt-get update \
  && apt-get install -y --no-install-recommends default-jre-headless librdkafka1 && rm -rf /var/lib/apt/lists/*
