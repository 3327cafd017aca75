#!/usr/bin/env bash
# usage: digits_on_ranks.sh DIGITS
# `digits train` under mpirun: whole, with a rank killed, interrupted, and refused.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$here/jobs.sh"
digits=$(realpath "$1")
mpirun=$here/mpirun.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/first" "$work/other"
cd "$work/first"
# Saving at every step also makes a run last until the signals below reach it.
recipe=(--hidden 32 --dropout 0.1 --epochs 20 --validation 0.1 --checkpoint-every 0)

"$digits" train --out alone "${recipe[@]}" &>"$work/log" || give_up "one process failed"
alone=$(accuracy)

# The second rank works in another folder, as it would on another machine, and notes its pid.
start() {
  : >"$work/log"
  "$mpirun" -n 1 "$digits" train "$@" : -n 1 --wdir "$work/other" \
    bash -c 'echo $$ >../pid && exec "$@"' rank "$digits" train "$@" &>"$work/log" &
}

start --out whole "${recipe[@]}"
wait $! || give_up "two ranks failed"
require_accuracy_near "$alone" 50
[[ $(grep -c '^epoch  *1/' "$work/log") == 1 ]] || give_up "only rank 0 may log"

start --out killed "${recipe[@]}"
await_first_epoch $!
kill -KILL "$(<"$work/pid")"
require_prompt_failure $!
"$mpirun" -n 3 "$digits" train --out killed --resume &>"$work/log" || give_up "no resumption"
grep -q '^resuming' "$work/log" || give_up "three ranks started afresh"
require_accuracy_near "$alone" 50

start --out stopped "${recipe[@]}"
await_first_epoch $!
kill -TERM "$(<"$work/pid")"
require_prompt_failure $!
grep -q '^interrupted at step' "$work/log" || give_up "rank 0 did not save"
start --out stopped --resume
wait $! || give_up "no resumption after a signal"
cmp whole/model.safetensors stopped/model.safetensors || give_up "the model differs"

start --out whole
require_prompt_failure $!
grep -q 'this folder holds a run' "$work/log" || give_up "rank 0's error is missing"

OMPI_COMM_WORLD_SIZE=2 "$digits" compare &>"$work/log" && give_up "compare ran under mpirun"
grep -q 'only `digits train`' "$work/log" || give_up "the refusal is missing"
[[ -z $(ls -A "$work/other") ]] || give_up "only rank 0 may write"
