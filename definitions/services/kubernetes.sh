#!/bin/bash
# Makes a node of the embedded cluster a Kubernetes node. The first also runs the control plane and a registry.
# Only the cluster's own namespaces can reach these, and all their state is in its memory.
# Tools: kubectl crane kube-apiserver
# Packages: kubernetes
set -euo pipefail
shared=/run/cluster/kubernetes own=/run/kubernetes number=${HOSTNAME#node} registry=10.77.0.1:5000
export KUBECONFIG=$shared/admin.conf HOME=$own
((EUID == 0)) && [[ $(</proc/self/uid_map) == *4294967295 ]] || { echo "The embedded Kubernetes needs root."; exit 1; }

await() {
  until "$@" &>/dev/null; do
    ((SECONDS < PATIENCE)) || { tail -n 3 $own/*.log; echo "Kubernetes gave up waiting for: $*"; exit 1; }
    sleep 0.2
  done
}

start() { "$@" &>"$own/$1.log" </dev/null & }

start_control_plane() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >$own/tokens.csv
  openssl genrsa -out $own/accounts.key 2048
  start etcd --data-dir=$own/etcd
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=$own/certificates --advertise-address=10.77.0.1 \
    --token-auth-file=$own/tokens.csv --authorization-mode=RBAC --allow-privileged --service-cluster-ip-range=10.96.0.0/24 \
    --service-account-{,signing-}key-file=$own/accounts.key --service-account-issuer=embedded \
    --kubelet-preferred-address-types=InternalIP
  cat >$own/admin.conf <<END
apiVersion: v1
kind: Config
clusters: [{name: embedded, cluster: {server: "https://10.77.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: embedded, context: {cluster: embedded, user: admin}}]
current-context: embedded
END
  start crane registry serve --address=$registry
  cc -static -x c -o $own/pause - <<<'int pause(void); int main(void) { for (;;) pause(); }'
  tar -C $own -cf $own/pause.tar pause
  await crane append --oci-empty-base --new_layer=$own/pause.tar --new_tag=$registry/pause
  crane mutate --entrypoint=/pause --set-platform="linux/$(dpkg --print-architecture)" $registry/pause
  await kubectl --kubeconfig=$own/admin.conf get --raw=/readyz
  start kube-controller-manager --kubeconfig=$own/admin.conf --leader-elect=false --secure-port=0
  start kube-scheduler --kubeconfig=$own/admin.conf --leader-elect=false --secure-port=0
  mkdir -p $shared && cp $own/admin.conf $shared/new && mv $shared/new $KUBECONFIG
}

# The pods' gateway is an address of the loopback, where MPI on the node does not look for one.
make_pod_network() {
  local other
  echo 1 >/proc/sys/net/ipv4/ip_forward # It belongs to the node's own network namespace.
  ip -batch - <<<"link add cni0 address 02:00:00:00:00:0$number type bridge
    link set cni0 up
    address add 10.244.$number.1/32 dev lo
    route add 10.244.$number.0/24 dev cni0"
  for ((other = 1; other <= NODES; other++)); do
    ((other == number)) || ip route add "10.244.$other.0/24" via "10.77.0.$other"
  done
  mkdir $own/cni
  cat >$own/cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "ipam": {"type": "host-local",
 "subnet": "10.244.$number.0/24", "routes": [{"dst": "0.0.0.0/0", "gw": "10.244.$number.1"}]}}]}
END
}

make_control_groups() {
  local top group file
  for top in /sys/fs/cgroup/*/ /sys/fs/cgroup/; do
    [[ -e $top/cgroup.procs && ! -L ${top%/} ]] || continue
    [[ $top == /sys/fs/cgroup/ || ! -e /sys/fs/cgroup/cgroup.procs ]] || continue
    for group in "$CGROUP" "$CGROUP/$HOSTNAME"; do
      mkdir -p "$top$group"
      for file in cpuset.{cpus,mems}; do [[ ! -e $top$file ]] || cat "$top$file" >"$top$group/$file"; done
      [[ ! -e $top/cgroup.controllers ]] ||
        sed -E 's/\w+/+&/g' "$top$group/cgroup.controllers" >"$top$group/cgroup.subtree_control"
    done
  done
}

# The kubelet wants these values, and would set them for the whole machine. It is shown files that have them.
hide_kernel_settings() {
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"$own/${setting//\//-}"
    mount --bind "$own/${setting//\//-}" "/proc/sys/${setting%=*}"
  done
}

start_node() {
  mount -t tmpfs tmpfs /var/lib
  mount -t tmpfs tmpfs /var/log
  mount --make-rshared /
  hide_kernel_settings
  cat >$own/containerd.toml <<END
version = 2
root = "$own/containerd"
state = "$own/state"
grpc.address = "$own/containerd.sock"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$registry/pause"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$own/cni" }
registry.config_path = "$shared/registries"
END
  mkdir -p "$shared/registries/$registry"
  echo "[host.\"http://$registry\"]" >"$shared/registries/$registry/hosts.toml"
  cat >$own/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$own/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$CGROUP/$HOSTNAME
protectKernelDefaults: true
oomScoreAdj: 0
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: "0%"}
resolvConf: ""
volumePluginDir: $own/plug-ins
END
  start containerd --config=$own/containerd.toml
  await test -S $own/containerd.sock
  start kubelet --config=$own/kubelet.yaml --kubeconfig=$KUBECONFIG --node-ip="10.77.0.$number"
}

# The kubelet and containerd get mounts of their own, which the node's other processes do not see.
if (($#)); then
  start_node
  exit
fi
mkdir $own
((number > 1)) || start_control_plane
await test -s $KUBECONFIG
make_pod_network
make_control_groups
unshare --mount bash "${BASH_SOURCE[0]}" node
await kubectl wait --for=condition=Ready "node/$HOSTNAME" --timeout=5s
await kubectl get serviceaccount default
