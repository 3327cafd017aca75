#!/bin/bash
# finetune.sh PROGRAM IMAGES: trains a model, fine-tunes that one, and classifies with the result.
set -euo pipefail
finetune=$1 images=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

train() { "$finetune" train "$@" "$images" --size 32 --epochs 1 2>&1; }
expect() { grep -q "$1" <<<"$2" || { echo "expected \"$1\" in: $2"; exit 1; }; }

expect '2 classes, 8 training and 2 validation images' "$(train --out first none)"
expect 'saved second' "$(train --out second first)"
expect '0.png: "[01]" (' "$("$finetune" predict second "$images/1/0.png")"
expect 'it exists' "$(train --out second first || true)"
[[ $(echo *) == 'first second' ]]
