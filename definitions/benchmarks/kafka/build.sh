#!/bin/bash
# Fills the working folder with Kafka's jars, the broker's script and its empty storage, and the client.
# MAVEN_REPOSITORY, under [env] in the site file, names a mirror of Maven Central.
# Tools: librdkafka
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

# That warning is about librdkafka's own header.
compile=(cc -O2 -Wall -Wextra -Werror -Wno-ignored-qualifiers -o client "$here/client.c" -lrdkafka)
if [[ ! ${FETCHED_TOOLS:-} ]]; then
  "${compile[@]}"
  exit
fi

# The host's librdkafka is missing or too old. The fetched one goes beside the client, so every runtime uses it.
prefix=${FETCHED_TOOLS%/bin}
mkdir lib
cp "$prefix/lib/librdkafka.so.1" lib
while read -r name _ file _; do
  if [[ $file == "$prefix"/* ]]; then cp "$file" "lib/$name"; fi
done < <(LD_LIBRARY_PATH='' ldd "$prefix/lib/librdkafka.so.1")
# An RPATH comes before a module's LD_LIBRARY_PATH, and a RUNPATH would not.
"${compile[@]}" -I"$prefix/include" -L"$prefix/lib" -Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,\$ORIGIN/lib
