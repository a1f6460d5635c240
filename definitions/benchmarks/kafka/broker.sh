#!/bin/sh
# Usage: broker.sh ADDRESS:PORT [--override KEY=VALUE...]
# The messages go to the node's scratch folder. The heap and the collector are fixed, as Java would size them by the container.
set -eu
address=$1 storage=$HPCC_STUDY_TMP/kafka-storage
shift
rm -rf "$storage"
cp -RL storage "$storage"
chmod -R u+w "$storage"
exec java -Xms512m -Xmx512m -XX:+UseG1GC -XX:-UsePerfData -cp 'jars/*' kafka.Kafka broker.properties \
  --override "log.dirs=$storage" --override "advertised.listeners=CLIENTS://$address" "$@"
