"""The layers of PyTorch's and Hugging Face's models reach our runtime whole."""

import numpy as np
import pytest

from scripts.walk.stock import OWN_RUNTIME
from tensorlap.converter import convert
from tests.browser.pytorch.test_pytorch import assert_runs
from tests.support.commands import python
from tests.support.graphs import own_graph, own_ops
from tests.support.whole import WHOLE_OPS

pytestmark = pytest.mark.pytorch

SAVE = """
import numpy as np, torch, transformers as hf
from torch import nn

class Llama(nn.Module):
    def __init__(self, attention):
        super().__init__()
        sizes = dict(hidden_size=32, intermediate_size=16, num_attention_heads=4, num_key_value_heads=2, num_hidden_layers=1)
        self.model = hf.LlamaModel(hf.LlamaConfig(vocab_size=9, initializer_range=0.3, attn_implementation=attention, **sizes))

    def forward(self, ids):
        return self.model(ids, attention_mask=(ids > 0).long(), use_cache=False).last_hidden_state

class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm, self.rms = nn.Embedding(9, 16), nn.LayerNorm(16), nn.RMSNorm(4)

    def forward(self, ids):
        heads = self.norm(self.table(ids)).unflatten(2, (4, 4)).transpose(1, 2)
        mixed = nn.functional.scaled_dot_product_attention(heads, heads[:, :2], heads[:, 2:], is_causal=True, enable_gqa=True)
        return nn.functional.gelu(self.rms(mixed), approximate="tanh")

torch.manual_seed(0)
for name, net in {"sdpa": Llama("sdpa"), "eager": Llama("eager"), "plain": Plain()}.items():
    free = [dict.fromkeys((0, 1), torch.export.Dim.AUTO)]
    torch.export.save(torch.export.export(net.eval(), (torch.randint(9, (2, 5)),), dynamic_shapes=free), f"{name}.pt2")
    ids = torch.cat([torch.randint(1, 9, (3, 2)), torch.randint(9, (3, 9))], 1)
    np.savez(f"{name}.npz", ids=ids.int(), expected=net(ids).detach())
"""
LLAMA = {"Attention": 1, "RmsNorm": 3, "Rotary": 2}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    python(SAVE, folder := tmp_path_factory.mktemp("whole"))
    return folder


@pytest.mark.parametrize(
    ("name", "layers"),
    [("sdpa", LLAMA), ("eager", LLAMA), ("plain", {"Attention": 1, "Gelu": 1, "LayerNorm": 1, "RmsNorm": 1})],
)
def test_attention_in_groups_with_its_norms_and_rotations(stock, files, tmp_path, name, layers):
    report, saved = convert(files / f"{name}.pt2", tmp_path), np.load(files / f"{name}.npz")
    assert {op: count for op, count in own_ops(tmp_path).items() if op in WHOLE_OPS} == layers
    assert [node["attrs"]["group"] for node in own_graph(tmp_path)["nodes"] if node["op"] == "Attention"] == [2]
    assert_runs(stock, report, {"ids": saved["ids"]}, [saved["expected"]], OWN_RUNTIME)
