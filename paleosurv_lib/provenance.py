"""The code behind a result: each function, method and constant of the library that it can reach.

Names are followed through the source, so nothing has to run. Comments, docstrings, annotations and
the words of errors are left out, as is the file in which a definition stands.
"""

import ast
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from paleosurv_lib.paths import PACKAGE

#: The library as it was when it was imported, which is the code that runs.
IMPORTED = {path: path.read_bytes() for path in PACKAGE.rglob("*.py")}
#: These keep and fetch results, and have no say in them.
_PLUMBING = {"cache", "errors", "files", "paths", "provenance", "registry"}

type _Name = tuple[Path, str]
_WHOLE = "*"


class Code(NamedTuple):
    """What some definition depends on."""

    digest: str
    files: frozenset[Path]


class _Module(NamedTuple):
    defined: dict[str, list[ast.stmt]]
    """The statements behind each name. Under "" are those that bind none."""
    imported: dict[str, _Name]


def code_behind(path: Path, name: str) -> Code:
    """Follow one top-level name of a file. A method counts if any reached code names it."""
    waiting, reached = [(path, name)], set()
    pieces: list[str] = []
    attributes: set[str] = set()
    methods: list[tuple[Path, ast.FunctionDef]] = []

    def take(home: Path, node: ast.AST) -> None:
        pieces.append(ast.dump(node))
        attributes.update(each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute))
        waiting.extend(_references(home, node))

    while waiting:
        home, name = each = waiting.pop()
        if each not in reached and home.stem not in _PLUMBING:
            reached.add(each)
            module = _module(source(home))
            waiting += [(home, ""), *((home, own) for own in module.defined if name == _WHOLE)]
            waiting += [module.imported[name]] if name in module.imported else []
            for node in module.defined.get(name, []):
                if isinstance(node, ast.ClassDef):
                    named = [part for part in node.body if _is_named_method(part)]
                    methods += [(home, part) for part in named if isinstance(part, ast.FunctionDef)]
                    rest = [part for part in node.body if part not in named]
                    node = ast.ClassDef(node.name, node.bases, [], rest, node.decorator_list, [])
                take(home, node)
        while not waiting and (used := [each for each in methods if each[1].name in attributes]):
            methods.remove(used[0])
            take(*used[0])
    digest = hashlib.sha256("\n".join(sorted(pieces)).encode()).hexdigest()[:16]
    return Code(digest, frozenset(home for home, _ in reached))


def source(path: Path) -> bytes:
    """Give a file as it was when it was first seen."""
    return IMPORTED[path] if path in IMPORTED else IMPORTED.setdefault(path, path.read_bytes())


def _is_named_method(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and not node.name.startswith("__")


def _references(home: Path, node: ast.AST) -> Iterator[_Name]:
    """List what each name might mean. Of a module, take the attribute that follows, or else all."""
    module = _module(source(home))
    after = {each.value: each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)}
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            path, name = module.imported.get(each.id, (home, each.id))
            yield path, after.get(each, name) if name == _WHOLE else name


@functools.cache
def _module(text: bytes) -> _Module:
    tree, module = ast.parse(text), _Module({}, {})
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE.name):
            place = PACKAGE.joinpath(*(node.module or "").split(".")[1:])
            for alias in node.names:
                inner, outer = place / f"{alias.name}.py", place.with_suffix(".py")
                if inner.exists() or outer.exists():
                    target = (inner, _WHOLE) if inner.exists() else (outer, alias.name)
                    module.imported[alias.asname or alias.name] = target
    for statement in cast(ast.Module, _Bare().visit(tree)).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            bound = [each.id for each in names if isinstance(each.ctx, ast.Store)]
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            # A decorator may attach it to something else of the module, such as its derivative.
            parts = (part for each in statement.decorator_list for part in ast.walk(each))
            owners = {part.id for part in parts if isinstance(part, ast.Name)}
            bound = [statement.name, *owners & module.defined.keys()]
        else:
            bound = [""]
        for name in bound:
            module.defined.setdefault(name, []).append(statement)
    return module


class _Bare(ast.NodeTransformer):
    """Take out what cannot change a result."""

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.TypeAlias() | ast.Expr(value=ast.Constant()):
                return None
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                return None
            case ast.Raise():
                return ast.Raise()
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
            case ast.AnnAssign():
                node.annotation = ast.Constant(None)
        return self.generic_visit(node)
