# Java and librdkafka, for the study `kafka`. The broker's jars and the client come from the benchmark.

FROM debian:bookworm-slim
RUN mkdir -p /usr/share/man/man1 && apt-get update \
  && apt-get install -y --no-install-recommends default-jre-headless librdkafka1 && rm -rf /var/lib/apt/lists/*
