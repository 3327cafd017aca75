# What the scripts that run `digits` under mpirun share. They set $work, and log to $work/log.

give_up() {
  echo "$1" >&2
  cat "$work/log" >&2
  exit 1
}

# The test accuracy in the log, in hundredths of a percent.
accuracy() { sed -n 's/^test accuracy \([0-9]*\)\.\([0-9]*\)%.*/\1\2/p' "$work/log"; }

# Sums of f32 in another order round differently, so accuracies agree closely, not exactly.
require_accuracy_near() {
  local wanted=$1 margin=$2 found
  found=$(accuracy)
  [[ $found =~ ^[0-9]+$ ]] || give_up "there must be one result"
  ((found >= wanted - margin && found <= wanted + margin)) || give_up "accuracy $found, not $wanted"
}

# Waits until the job in the background has logged its first epoch.
await_first_epoch() {
  until grep -q '^epoch  *1/' "$work/log"; do
    kill -0 "$1" 2>/dev/null || give_up "the job ended before its first epoch"
    sleep 0.02
  done
}

# Waits for the job in the background, which must fail within a few seconds.
require_prompt_failure() {
  local began=$SECONDS
  if wait "$1"; then give_up "the job reported success"; fi
  ((SECONDS - began <= 10)) || give_up "the job took $((SECONDS - began)) s to end"
}
