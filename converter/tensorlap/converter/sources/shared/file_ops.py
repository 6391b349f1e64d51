"""Refuse a graph that would touch files, or the network, before any of it runs."""

import re
from collections.abc import Collection
from typing import Any

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.sources.shared.graph_defs import every_node

TOUCHES_FILES = re.compile(
    r"File|Save|Restore|Checkpoint|Reader|Dataset|Summary|ImmutableConst|LoadAndRemap|VocabRemapping|Rpc|Dump|Abort"
)
RESTORES = {"Restore", "RestoreSlice", "RestoreV2"}
LOADS_VOCABULARY = {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}


def refuse_file_ops(graph_def: Any, name: str, allowed: Collection[str] = ()) -> None:
    nodes = every_node(graph_def)
    functions = {function.signature.name for function in graph_def.library.function}
    found = [
        f"{n.op} at {n.name}" for n in nodes if n.op not in functions and n.op not in allowed and _touches_files(n)
    ]
    if found:
        raise ConversionError(
            f"{name} reads or writes files ({first_few(found)}), so it was not run. Export it without those steps."
        )


def _touches_files(node: Any) -> bool:
    def text(key: str) -> bytes:
        return b"".join([node.attr[key].s, *node.attr[key].list.s]) if key in node.attr else b""

    reads_descriptors = text("descriptor_source") and not text("descriptor_source").startswith(
        (b"local://", b"bytes://")
    )
    return bool(
        TOUCHES_FILES.search(node.op) or reads_descriptors or text("debug_urls") or b"://" in text("output_stream")
    )
