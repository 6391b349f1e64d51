"""Small ONNX models, in ONNX's own text form. An input whose name is a capital letter becomes random weights."""

import numpy as np
import onnx
from onnx import numpy_helper


def saved(text, path, opset=21, **options):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "own": 1, "ai.onnx.ml": 3]> {text}'
    )
    rng = np.random.default_rng(0)
    for port in [port for port in model.graph.input if port.name[0].isupper()]:
        shape, dtype = shape_of(port), dtype_of(port)
        values = rng.integers(-100, 100, shape) if dtype.kind == "i" else rng.normal(0, 0.4, shape)
        values = np.abs(values) + 0.2 if port.name.startswith("Var") else values
        model.graph.initializer.append(numpy_helper.from_array(values.astype(dtype), port.name))
        model.graph.input.remove(port)
    onnx.save(model, path, **options)
    return path


def shape_of(port, free=None):
    return [size.dim_value or free[size.dim_param] for size in port.type.tensor_type.shape.dim]


def dtype_of(port):
    return onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)


def feed_for(path, seed, **free):
    rng = np.random.default_rng(seed)

    def values(port):
        shape = shape_of(port, free)
        if "mask" in port.name:
            return np.arange(shape[1]) < rng.integers(1, shape[1] + 1, (shape[0], 1))
        return rng.integers(0, 10, shape) if dtype_of(port).kind == "i" else rng.normal(size=shape)

    return {port.name: np.asarray(values(port), dtype_of(port)) for port in onnx.load(path).graph.input}


RESIDUAL = """g (float[n,3,16,16] x, float[8,3,3,3] A, float[8] B, float[8] Var, float[8,1,3,3] C, float[8,8,1,1] D, float[5,8] E)
  => (float[n,5] y) {
  a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, A)
  b = BatchNormalization(a, B, B, B, Var)
  c = Relu(b)
  d = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(c)
  e = Conv<pads=[2,2,2,2], dilations=[2,2], group=8>(d, C, B)
  f = HardSwish(e)
  pooled = GlobalAveragePool(f)
  gate = Conv(pooled, D)
  open = Sigmoid(gate)
  gated = Mul(f, open)
  h = Add(gated, d)
  p, q = Split<axis=1, num_outputs=2>(h)
  swapped = Concat<axis=1>(q, p)
  i = Conv(swapped, D)
  j = GlobalAveragePool(i)
  k = Flatten(j)
  y = Gemm<transB=1>(k, E)
}"""
# As the older exporter writes attention, with its sums on shapes.
ENCODER = """g (int64[n,t] ids, int64[n,t] attention_mask, float[10,8] Table, float[8,8] Q, float[8,8] K, float[8] B)
  => (float[n,t,8] y) <int64 zero={0}, int64 one={1}, int64[1] front={0}, int64[2] heads={-1,4}, int64[1] rest={-1},
    int64[2] middle={1,2}, float unit={1}, float half={0.5}, float root={1.4142135}, float low={-10000}> {
  x = Gather(Table, ids)
  xq = MatMul(x, Q)
  q = Add(B, xq)
  k = MatMul(x, K)
  shape = Shape(q)
  n = Gather(shape, zero)
  t = Gather(shape, one)
  ns = Unsqueeze(n, front)
  ts = Unsqueeze(t, front)
  split = Concat<axis=0>(ns, ts, heads)
  qs = Reshape(q, split)
  ks = Reshape(k, split)
  qh = Transpose<perm=[0,2,1,3]>(qs)
  kh = Transpose<perm=[0,2,3,1]>(ks)
  scores = MatMul(qh, kh)
  m = Cast<to=1>(attention_mask)
  closed = Sub(unit, m)
  penalty = Mul(closed, low)
  spread = Unsqueeze(penalty, middle)
  masked = Add(scores, spread)
  weights = Softmax(masked)
  mixed = MatMul(weights, qh)
  back = Transpose<perm=[0,2,1,3]>(mixed)
  joined = Concat<axis=0>(ns, ts, rest)
  a = Reshape(back, joined)
  b = MatMul(a, Q)
  c = Div(b, root)
  d = Erf(c)
  e = Add(d, unit)
  f = Mul(b, e)
  gelu = Mul(f, half)
  y = LayerNormalization(gelu, B, B)
}"""
MODELS = {
    "residual": RESIDUAL,
    "encoder": ENCODER,
    "resizes": """g (float[n,2,h,w] x) => (float[n,2,?,?] a, float[n,2,?,?] b, float[n,2,?,?] c, float[n,2,5,1] d)
      <float[4] twice={1,1,2,2}, float[4] odd={1,1,1.5,0.75}, int64[2] size={5,1}> {
      a = Resize<mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, "", twice)
      b = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", twice)
      c = Resize<mode="cubic">(x, "", odd)
      d = Resize<mode="linear", coordinate_transformation_mode="pytorch_half_pixel", axes=[2,3]>(x, "", "", size)
    }""",
    "pools and pads": """g (float[n,2,h,w] x, float[2,3,3,3] W) => (float[n,2,?,?] a, float[n,2,?,?] b, float[n,2,?,?] c, float[n,2,?,?] d, float[n,3,?,?] e)
      <int64[8] pads={0,0,1,2,0,0,2,1}> {
      a = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)
      b = AveragePool<kernel_shape=[3,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)
      c = Pad<mode="edge">(x, pads)
      d = Pad<mode="reflect">(x, pads)
      e = ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(x, W)
    }""",
    "group norm and pixel shuffle": """g (float[n,3,4,4] x, float[8,3,1,1] W, float[2] S) => (float[n,2,8,8] y) <int64[3] groups={0,2,-1}> {
      a = Conv(x, W)
      b = Reshape(a, groups)
      c = InstanceNormalization(b, S, S)
      shape = Shape(a)
      d = Reshape(c, shape)
      y = DepthToSpace<blocksize=2, mode="CRD">(d)
    }""",
    "recurrent": """g (float[t,n,3] x, float[2,n,4] h, float[2,16,3] W, float[2,16,4] R, float[2,32] B, float[1,12,3] V, float[1,12,4] U, float[1,24] C)
      => (float[t,2,n,4] y, float[2,n,4] last, float[2,n,4] cell, float[t,1,n,4] z) {
      y, last, cell = LSTM<hidden_size=4, direction="bidirectional">(x, W, R, B, "", h, h)
      z = GRU<hidden_size=4, linear_before_reset=1>(x, V, U, C)
    }""".replace(",n,", ",batch,"),
    "control flow": """g (float[n,3] x) => (float[n,3] y, float[n,3] z, float[?,n,3] steps, float[3] total, float[n,3] running)
      <float zero={0}, int64 three={3}, float[3] start={0,0,0}> {
      sum = ReduceSum<keepdims=0>(x)
      positive = Greater(sum, zero)
      y = If<then_branch=a () => (float[n,3] p) {p = Tanh(x)}, else_branch=b () => (float[n,3] q) {q = Neg(x)}>(positive)
      z, steps = Loop<body=c (int64 i, bool on, float[n,3] v) => (bool still, float[n,3] w, float[n,3] seen) {
        still = Identity(on)
        w = Add(v, x)
        seen = Relu(w)
      }>(three, "", x)
      total, running = Scan<num_scan_inputs=1, body=d (float[3] s, float[3] row) => (float[3] t, float[3] u) {
        t = Add(s, row)
        u = Identity(t)
      }>(start, x)
    }""",
    "quantised": """g (float[n,8] x, int8[8,4] W) => (float[n,4] y, float[n,4] z) <float step={0.02}, uint8 zero={128}> {
      q, scale, point = DynamicQuantizeLinear(x)
      whole = MatMulInteger(q, W, point)
      real = Cast<to=1>(whole)
      y = Mul(real, scale)
      a = QuantizeLinear(x, step, zero)
      b = DequantizeLinear(a, step, zero)
      w = DequantizeLinear(W, step)
      z = MatMul(b, w)
    }""",
    "fused": """g (int32[n,t] ids, int32[n,t] attention_mask, float[10,8] Words, float[128,8] Places, float[8] G, float[8,24] W, float[24] B)
      => (float[n,t,8] y, float[n,t,8] z) {
      x, lengths = com.microsoft.EmbedLayerNormalization(ids, "", Words, Places, "", G, G, attention_mask)
      a = com.microsoft.Attention<num_heads=2>(x, W, B, lengths)
      b = com.microsoft.SkipLayerNormalization(a, x, G, G, G)
      c = com.microsoft.BiasGelu(b, G)
      y = com.microsoft.FastGelu(c, G)
      z = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(x, b, c, B, attention_mask)
    }""",
    "functions": """g (float[n,4] x) => (float[n,4] y) {
      a = own.Twice(x)
      y = Mish(a)
    }
    <domain: "own", opset_import: ["": 21]> Twice (x) => (y) { y = Add(x, x) }""",
    "indexing": """g (float[n,10] x, int64[n,2] ids) => (float[n,2] a, float[n,10] b, float[n,3] c, int64[n,3] d, float[n,?] e, float[n,10] f)
      <int64[1] k={3}, int64[1] from={-2}, int64[1] to={-9223372036854775807}, int64[1] axis={1}, int64[1] by={-3}> {
      a = GatherElements<axis=1>(x, ids)
      b = ScatterElements<axis=1, reduction="add">(x, ids, a)
      c, d = TopK(x, k)
      e = Slice(x, from, to, axis, by)
      f = LogSoftmax(x)
    }""",
}
