#!/bin/sh
# Usage: broker.sh ADDRESS:PORT [--override KEY=VALUE...]
# The messages go to the node's scratch folder. The heap and the collector are fixed, as Java would size them by the container.
# Only Java's first compiler runs. It is done after the producer's warm-up, whereas the second one would go on through
# the whole launch, and take about as much CPU time as the broker's own work.
# Java looks up the host's name as it starts. In a network namespace it would wait for DNS, so it gets only /etc/hosts.
# Every listener asks for a password that is new for each launch. The clients read it from the launch's folder.
set -eu
address=$1 storage=$HPCC_STUDY_TMP/kafka-storage
shift
rm -rf "$storage"
cp -RL storage "$storage"
chmod -R u+w "$storage"
password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
rm -f kafka-password
(
  umask 077
  echo "$password" >kafka-password
  echo "KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required
    username=\"launch\" password=\"$password\" user_launch=\"$password\"; };" >"$storage/login.conf"
)
exec java -Xms512m -Xmx512m -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djdk.net.hosts.file=/etc/hosts \
  "-Djava.security.auth.login.config=$storage/login.conf" -cp 'jars/*' kafka.Kafka broker.properties \
  --override "log.dirs=$storage" --override "advertised.listeners=CLIENTS://$address" "$@"
