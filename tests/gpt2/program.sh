#!/bin/bash
# program.sh GPT2 MODEL: runs the example's commands on a tiny model.
set -euxo pipefail
gpt2=$1 model=$2 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

finetune() { "$gpt2" finetune "$model" "$1" --out "$2" --steps 200 --batch-size 2 --context 16 --lr 0.02 2>&1; }
refuses() { ! "${@:2}" >message 2>&1 && grep -q "$1" message; }

printf 'the cat and the dog\n' >unix.txt
printf '\xef\xbb\xbfthe cat and the dog\r\n' >windows.txt
printf 'caf\xe9 au lait\n' >latin1.txt
finetune unix.txt unix >/dev/null
finetune windows.txt windows >/dev/null
cmp unix/model.safetensors windows/model.safetensors
[[ $("$gpt2" generate unix "the cat" --temperature 0 --tokens 14) == "the cat and the dog"* ]]
[[ $("$gpt2" generate unix "the cat" --top-k 1 --tokens 14) == "the cat and the dog"* ]]

refuses "already holds a model" finetune unix.txt unix
refuses "not UTF-8" finetune latin1.txt latin1
refuses "the model takes 64" "$gpt2" generate unix "the cat" --tokens 64
refuses "tokenizer.json" "$gpt2" generate . "the cat"
