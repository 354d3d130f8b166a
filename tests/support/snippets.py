"""Joins the C++ snippets of some Markdown pages into one program: snippets.py OUT PAGE...

A snippet that starts with a class is put in its page's namespace, and any other in a function there. The functions of
the pages on policies and operations are also run.
"""

import re
import sys
from pathlib import Path

RUN = ("policies", "operations")
# What the snippets take for granted.
PRELUDE = """#include <cdib/cdib.hpp>
#include <cdib/check.hpp>
#include <cdib/cli.hpp>
#include <iostream>
using namespace cdib;
extern const Split data;
extern const Trained model;
extern const Ids history;
extern const std::int64_t now;
extern const std::stop_token token;
void show(const Progress&);
using Mine = SasRec;
using MyMask = FullMask;
"""

includes, parts, calls = [], [], []
for page in map(Path, sys.argv[2:]):
    space = "page_" + page.stem.replace("-", "_")
    text = page.read_text()
    for number, found in enumerate(re.finditer(r"```cpp\n(.*?)```", text, re.DOTALL)):
        includes += re.findall(r"^#include .*", found[1], re.MULTILINE)
        code = re.sub(r"^#include .*", "", found[1], flags=re.MULTILINE)
        line = text.count("\n", 0, found.start(1)) + 1
        place = f'\n#line {line} "{page}"\n'
        if re.match(r"\s*(struct|class|template)\b", code):
            parts.append(f"namespace {space} {{{place}{code.replace('int main', 'inline int main')}}}")
        else:
            parts.append(f"namespace {space} {{ inline void snippet_{number}() {{{place}{code}}} }}")
            calls += [f"{space}::snippet_{number}();"] if page.stem in RUN else []

if not calls:
    sys.exit("no snippet would be run")
Path(sys.argv[1]).write_text("\n".join([*includes, PRELUDE, *parts, "int main() {", *calls, "}\n"]))
