"""Finding what code may import, without running it."""

import ast
import dis
from collections.abc import Iterator
from types import CodeType


def parse_module(text: bytes) -> ast.Module:
    """Return a module's syntax tree without its `__main__` block, or an empty one on an error."""
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError):
        body = []
    return ast.Module([each for each in body if not _is_main_guard(each)], [])


def _is_main_guard(node: ast.stmt) -> bool:
    is_if = isinstance(node, ast.If) and not node.orelse
    return is_if and ast.unparse(node).startswith("if __name__ == '__main__':")


def imports_in_source(text: bytes) -> Iterator[str]:
    """Yield each name that the source may import, also inside functions.

    `from a import b` gives `a.b`, and `from . import b` gives `.b`.
    """
    for node in ast.walk(parse_module(text)):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                start = "." * level + (f"{module}." if module else "")
                yield from (start + each.name for each in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def imports_in_bytecode(code: CodeType) -> Iterator[str]:
    """Yield each name that a code object may import, not counting its nested functions."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"
