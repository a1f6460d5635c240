#!/bin/sh
# Usage: broker.sh ADDRESS:PORT [--override KEY=VALUE...]
# The messages go to the node's scratch folder. The heap and the collector are fixed, as Java would size them by the container.
# Only Java's first compiler runs. It is done after the producer's warm-up, whereas the second one would go on through
# the whole launch, and take about as much CPU time as the broker's own work.
# Java looks up the host's name as it starts. In a network namespace it would wait for DNS, so it gets only /etc/hosts.
set -eu
address=$1 storage=$HPCC_STUDY_TMP/kafka-storage
shift
rm -rf "$storage"
cp -RL storage "$storage"
chmod -R u+w "$storage"
exec java -Xms512m -Xmx512m -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djdk.net.hosts.file=/etc/hosts \
  -cp 'jars/*' kafka.Kafka broker.properties \
  --override "log.dirs=$storage" --override "advertised.listeners=CLIENTS://$address" "$@"
