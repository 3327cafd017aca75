"""Compares examples/gpt2 with transformers: token ids, logits, greedy tokens and fine-tuning.

python tests/interop/gpt2.py build/bin MODEL_FOLDER   # a published model
python tests/interop/gpt2.py --make-tiny              # rewrites tests/reference/gpt2
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from torch import Tensor
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

ROOT = Path(__file__).parents[2]
PROMPT = "The meaning of it isn't"
TEXTS = [
    "I'm sure they'll say it's what we've done, DON'T you think? 'd ''s ' s o'Reilly",
    "a  b   c \n d\n\n\te \t f\r\n\x0b\x0c\x1c\x85\xa0g\u2003\u3000 h   ",
    "naïve cafe\u0301 Ελληνικά русский 日本語、한국어 हिन्दी العربية ١٢٣ ½² Ⅷ 🙂👩‍👩‍👧 \x00\x7f\xad",
    "x2=3.14159; 1,000,000 __init__() #!/bin/sh -->",
    "one<|endoftext|> two <|endoftext|><|endoftext|>  <|endoftext",
    " ",
]
STEPS, BATCH_SIZE, CONTEXT = 20, 2, 32


def random_text(pieces: int) -> str:
    """The characters of TEXTS in any order, and words so long that slow merging would show."""
    draw = random.Random(0)
    alphabet = [*"".join(TEXTS), "'s", "'ll", "  ", "the", "<|endoftext|>"]
    long_words = "a" * pieces + " " * pieces + "".join(draw.choices("abet", k=pieces))
    return "".join(draw.choices(alphabet, k=pieces)) + long_words


def finetuning_losses(model: GPT2LMHeadModel, text: Tensor, lr: float) -> Tensor:
    """Without dropout, as the two libraries draw different random numbers."""
    adam = torch.optim.AdamW(model.parameters(), lr=lr)
    losses = []
    for step in range(STEPS):
        size = BATCH_SIZE * CONTEXT
        run = text[(step * size + torch.arange(size + 1)) % len(text)]
        logits = model(run[:-1].reshape(-1, CONTEXT)).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), run[1:])
        adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        adam.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def expected(folder: Path, texts: list[str], training: str, lr: float) -> dict[str, Tensor]:
    tokenizer = AutoTokenizer.from_pretrained(folder, model_max_length=10**9)
    model = GPT2LMHeadModel.from_pretrained(folder).eval()

    def encode(text: str) -> Tensor:
        return torch.tensor(tokenizer.encode(text))

    values = {"prompt": encode(PROMPT), "training": encode(training)}
    for number, text in enumerate(texts):
        values[f"text/{number}"] = torch.tensor(list(text.encode()), dtype=torch.uint8)
        values[f"tokens/{number}"] = encode(text)
    prompt = values["prompt"][None]
    with torch.no_grad():
        values["logits"] = model(prompt).logits[0]
        values["logits in f64"] = model.double()(prompt).logits[0]
        model.float()
    model.generation_config.eos_token_id = None
    continued = model.generate(prompt, max_new_tokens=50, do_sample=False)
    values["greedy"] = continued[0, prompt.shape[1] :]
    values["lr"] = torch.tensor(lr, dtype=torch.float64)
    values["losses"] = finetuning_losses(model, values["training"], lr)
    return values


def make_tiny(folder: Path) -> None:
    torch.manual_seed(0)
    trained = ByteLevelBPETokenizer()
    corpus = [*TEXTS, PROMPT, PROMPT, random_text(100)]
    trained.train_from_iterator(corpus, 330, 1, False, special_tokens=["<|endoftext|>"])
    config = GPT2Config(vocab_size=330, n_positions=64, n_embd=16, n_layer=2, n_head=2)
    config.bos_token_id = config.eos_token_id = 0
    model = GPT2LMHeadModel(config)
    with torch.no_grad():
        for x in model.parameters():
            x += 0.3 * torch.randn_like(x)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    Tokenizer.from_str(trained.to_str()).save(str(folder / "tokenizer.json"), pretty=False)
    values = expected(folder, [*TEXTS, random_text(300)], "".join(TEXTS), lr=1e-3)
    save_file(values, folder / "expected.safetensors")


def compare(programs: Path, folder: Path) -> int:
    pages = [page.read_text() for page in sorted((ROOT / "docs").glob("*.md"))]
    texts = [*TEXTS, random_text(100_000), *pages]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "expected.safetensors"
        save_file(expected(folder, texts, (ROOT / "LICENSE").read_text(), lr=5e-5), path)
        return subprocess.run([programs / "gpt2_check", folder, path]).returncode


if __name__ == "__main__":
    if sys.argv[1:] == ["--make-tiny"]:
        make_tiny(ROOT / "tests/reference/gpt2")
    elif len(sys.argv) == 3:
        sys.exit(compare(Path(sys.argv[1]), Path(sys.argv[2])))
    else:
        sys.exit(__doc__)
