"""Markdown tables of times and ratios."""

from contenders import Survey, speed_ratio


def print_row(*cells: str | float) -> None:
    def text(cell: str | float) -> str:
        return cell if isinstance(cell, str) else f"{cell:,.{0 if cell >= 100 else 1}f}"

    print("|", " | ".join(map(text, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_worst_first(title: str, peer: str, survey: Survey, rows: int) -> None:
    results = survey.times
    ratios = {name: speed_ratio(times) for name, times in results.items()}
    print_header(f"{title} (µs)", "tapegrad", peer, "ratio")
    for name in sorted(ratios, key=ratios.__getitem__)[:rows]:
        print_row(name, results[name]["tapegrad"], results[name][peer], f"{ratios[name]:.2f}x")
    slow = sum(ratio < 0.9 for ratio in ratios.values())
    print(f"\nGeometric mean of {len(ratios)}: {survey.mean_ratio:.2f}x; {slow} are below 0.9x")
