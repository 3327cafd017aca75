"""Turns the C++ blocks of Markdown pages into source files, so that CI can compile them.

A block with `int main` stands alone. The other blocks of a page make one file: definitions go
first, and statements nest inside one function, so that each sees the variables of those before.
"""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^```cpp\n(.*?)^```", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(
    r"(\s*//.*\n)*(#include|struct |class |template|[\w:<>, ]+[ &]\w+\([^;=\[]*\) \{)"
)
PRELUDE = "#include <tapegrad/tapegrad.hpp>\n#include <iostream>\nusing namespace tapegrad;\n"


def sources(page: Path) -> list[str]:
    text = page.read_text()
    programs: list[str] = []
    definitions: list[str] = []
    statements: list[str] = []
    for block in BLOCK.finditer(text):
        code = block[1]
        line = text.count("\n", 0, block.start(1)) + 1
        is_definition = DEFINITION.match(code)
        kind = programs if "int main" in code else definitions if is_definition else statements
        kind.append(f'#line {line} "{page}"\n{code}')
    if definitions or statements:
        body = "{\n".join(["", *statements]) + "}" * len(statements)
        programs.append(f"{PRELUDE}{''.join(definitions)}void sample() {{{body}}}\n")
    return programs


def main() -> None:
    folder, *pages = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    for page in pages:
        for number, source in enumerate(sources(page)):
            (folder / f"{page.stem}-{number}.cpp").write_text(source)


if __name__ == "__main__":
    main()
