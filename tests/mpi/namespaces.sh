#!/usr/bin/env bash
# usage, as root: namespaces.sh DIGITS MNIST_FOLDER
# Trains on two ranks that are in network namespaces of their own, joined only by a virtual cable,
# as two machines would be. Then kills one rank, and resumes. It needs `ip`, from iproute2.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"
digits=$(realpath "$1")
recipe=(--data "$(realpath "$2")" --hidden 128 --epochs 4 --checkpoint-every 0.2)
work=$(mktemp -d)
subnet=10.213.0
spaces=("tapegrad-$$-1" "tapegrad-$$-2")

made=()
clean_up() {
  for space in "${made[@]}"; do ip netns delete "$space"; done
  rm -rf "$work"
}
trap clean_up EXIT
for space in "${spaces[@]}"; do
  ip netns add "$space"
  made+=("$space")
done
ip -n "${spaces[0]}" link add cable type veth peer name cable netns "${spaces[1]}"
for i in 0 1; do
  ip -n "${spaces[i]}" address add "$subnet.$((i + 1))/24" dev cable
  ip -n "${spaces[i]}" link set cable up
  ip -n "${spaces[i]}" link set lo up
done

# In place of ssh. Open MPI keeps files under a host's name, so the second needs its own.
cat >"$work/enter" <<END
#!/bin/sh
shift
exec ip netns exec ${spaces[1]} unshare --uts sh -c "hostname second; \$*"
END
chmod +x "$work/enter"

start() {
  : >"$work/log"
  ip netns exec "${spaces[0]}" mpirun --allow-run-as-root --host "localhost,$subnet.2" --bind-to none \
    --mca plm_rsh_agent "$work/enter" --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1 \
    --mca btl_tcp_if_include cable --mca oob_tcp_if_include cable \
    bash -c 'echo $$ >"$0/pid$OMPI_COMM_WORLD_RANK" && exec "$@"' "$work" \
    "$digits" train --threads 1 "$@" &>"$work/log" &
}
report() { echo "$1: $(grep '^test accuracy' "$work/log")"; }

"$digits" train --threads 1 --out "$work/alone" "${recipe[@]}" &>"$work/log" || give_up "one process failed"
alone=$(accuracy)
report "one process"

start --out "$work/whole" "${recipe[@]}"
wait $! || give_up "two ranks failed"
require_accuracy_near "$alone" 20
report "two ranks"
sent=$(ip netns exec "${spaces[1]}" cat /sys/class/net/cable/statistics/tx_bytes)
echo "rank 1 sent $((sent / 1000000)) MB over the cable"

start --out "$work/killed" "${recipe[@]}"
await_first_epoch $!
second=$(<"$work/pid1")
[[ $(ip netns identify "$second") == "${spaces[1]}" ]] || give_up "rank 1 is not in its namespace"
kill -KILL "$second"
require_prompt_failure $!
grep 'exited on signal' "$work/log" || give_up "the job ended without a message"
start --out "$work/killed" --resume
wait $! || give_up "the run does not resume"
grep '^resuming' "$work/log" || give_up "the run started afresh"
cmp "$work/whole/model.safetensors" "$work/killed/model.safetensors" || give_up "the model differs"
report "killed and resumed, bit for bit"
