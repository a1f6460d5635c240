#!/bin/bash
# Fills the working folder with Kafka's jars, the broker's script and its empty storage, and the client.
# MAVEN_REPOSITORY, under [env] in the site file, names a mirror of Maven Central.
set -euo pipefail
here=${BASH_SOURCE[0]%/*}

mkdir jars
while read -r sum path; do
  curl --fail --silent --show-error --location --retry 3 --output "jars/${path##*/}" \
    "${MAVEN_REPOSITORY:-https://repo.maven.apache.org/maven2}/$path"
  sha256sum --check --quiet <<<"$sum  jars/${path##*/}"
done <"$here/jars.sha256"

cp "$here"/{broker.sh,broker.properties} .
java -cp 'jars/*' kafka.tools.StorageTool format --cluster-id aHBjYy1zdHVkeS1rYWZrYQ --config broker.properties
cc -O2 -Wall -Wextra -Werror -o client "$here/client.c" -lrdkafka
