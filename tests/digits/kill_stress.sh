#!/usr/bin/env bash
# usage: kill_stress.sh DIGITS [KILLS]
# Kills `digits train` with SIGKILL at random moments and resumes it, KILLS times in all. Every run
# must end with the model and the metrics of a run that was left alone.
set -euo pipefail
digits=$1
kills_wanted=${2-20}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

recipe=(--hidden 32 --dropout 0.1 --epochs 4 --warmup 0.1 --validation 0.1 --patience 4 --seed 3)
# Saving this often puts many of the kills inside a save.
often=(--checkpoint-every 0.002)

milliseconds() { echo $((${EPOCHREALTIME/[.,]/} / 1000)); }
metrics_without_times() { cut -d, -f1,2,4- "$1/metrics.csv"; }
give_up() {
  echo "after $kills kills: $1" >&2
  cat "$work/log" >&2
  exit 1
}

kills=0
began=$(milliseconds)
"$digits" train --out "$work/whole" "${recipe[@]}" "${often[@]}" &>"$work/log" ||
  give_up "the run that was left alone failed"
run_time=$(($(milliseconds) - began))

# Starts or resumes the run, under the command given, if any. Only a process that was killed before
# it could note its flags needs them again.
train() {
  local flags=()
  [[ -f $work/run/recipe.json ]] || flags=("${recipe[@]}")
  "$@" "$digits" train --out "$work/run" --resume "${flags[@]}" "${often[@]}" &>"$work/log"
}

runs=0
while ((kills < kills_wanted)); do
  rm -rf "$work/run"
  while ((kills < kills_wanted)); do
    delay=$((1 + RANDOM * run_time / 49152))
    status=0
    train timeout --foreground --signal KILL "${delay}e-3" || status=$?
    ((status != 0)) || break
    ((status == 137 || status == 124)) || give_up "digits failed with status $status"
    kills=$((kills + 1))
  done
  train || give_up "the run does not resume"
  cmp "$work/whole/model.safetensors" "$work/run/model.safetensors" || give_up "the model differs"
  diff <(metrics_without_times "$work/whole") <(metrics_without_times "$work/run") ||
    give_up "the metrics differ"
  runs=$((runs + 1))
done
echo "$kills kills in $runs runs, which all ended bit for bit like the one that was left alone"
