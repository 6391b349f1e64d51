// Functions of floats in WGSL that give C's answer for every argument.
//
// WGSL promises nothing of its own functions outside their domain, or for infinity and NaN. Within it, sin and asin may
// be off by 5e-4. So this file trusts only arithmetic, comparisons, and exp and the roots on ordinary numbers. A compiler
// may take it that no float is infinite or NaN, so those are recognised and made by their bits.

const INFINITY = "0x7f800000u";
const MINUS_INFINITY = "0xff800000u";
const NAN = "0x7fc00000u";
const SIGN = "0x80000000u";
const SMALLEST_NORMAL = "0x800000u";
const HALF_INFINITY = "0x7c00u";
const HALF_NAN = "0x7e00u";
const LARGEST_HALF = "65504.0";
const LN2 = "0.69314718";
const PI = "3.14159265";

/** Each lacks its name and its closing brace. A later one may call an earlier one. */
const BY_NAME: Record<string, string> = {
  size_bits: `(x: vec4f) -> vec4u {
  return bitcast<vec4u>(x) & vec4(~${SIGN});`,
  is_nan: `(x: vec4f) -> vec4<bool> {
  return size_bits(x) > vec4(${INFINITY});`,
  is_infinite: `(x: vec4f) -> vec4<bool> {
  return size_bits(x) == vec4(${INFINITY});`,
  is_finite: `(x: vec4f) -> vec4<bool> {
  return size_bits(x) < vec4(${INFINITY});`,
  // A GPU may take a subnormal number for zero.
  is_tiny: `(x: vec4f) -> vec4<bool> {
  return size_bits(x) < vec4(${SMALLEST_NORMAL});`,
  is_below_zero: `(x: vec4f) -> vec4<bool> {
  return bitcast<vec4u>(x) > vec4(${SIGN});`,
  with_bits: `(result: vec4f, bits: u32, condition: vec4<bool>) -> vec4f {
  return bitcast<vec4f>(select(bitcast<vec4u>(result), vec4(bits), condition));`,
  with_sign: `(size: vec4f, x: vec4f) -> vec4f {
  return bitcast<vec4f>(size_bits(size) | (bitcast<vec4u>(x) & vec4(${SIGN})));`,
  nan_where: `(result: vec4f, condition: vec4<bool>) -> vec4f {
  return with_bits(result, ${NAN}, condition);`,
  unless_nan: `(x: vec4f, result: vec4f) -> vec4f {
  return nan_where(result, is_nan(x));`,

  // GPUs differ in how they pack a value past the largest half, so it stops there on all.
  to_halves: `(x: vec4f) -> vec2u {
  let finite = select(vec4f(), clamp(x, vec4(-${LARGEST_HALF}), vec4(${LARGEST_HALF})), is_finite(x));
  let signs = (bitcast<vec4u>(x) & vec4(${SIGN})) >> vec4(16u);
  let special = select(vec4(${HALF_INFINITY}), vec4(${HALF_NAN}), is_nan(x));
  let others = select(signs | special, vec4u(), is_finite(x));
  return vec2(pack2x16float(finite.xy), pack2x16float(finite.zw)) | others.xz | (others.yw << vec2(16u));`,
  from_halves: `(words: vec2u) -> vec4f {
  return vec4(unpack2x16float(words.x), unpack2x16float(words.y));`,

  // A GPU multiplies by the reciprocal, which is zero for a divisor past 2¹²⁶.
  divide: `(a: vec4f, b: vec4f) -> vec4f {
  let scale = select(vec4(1.0), vec4(0.25), abs(b) > vec4(8e37));
  return (a * scale) / (b * scale);`,
  significand: `(x: vec4f) -> vec4u {
  return (size_bits(x) & vec4(${SMALLEST_NORMAL} - 1u)) | vec4(${SMALLEST_NORMAL});`,
  biased_exponent: `(x: vec4f) -> vec4u {
  return size_bits(x) >> vec4(23u);`,
  // A quotient may be a few last digits off, so that 41 / 41 is below 1. What it leaves over is exact in integers.
  divide_exactly: `(a: vec4f, b: vec4f) -> vec4f {
  let q = divide(a, b);
  let shift = biased_exponent(a) + 150u - biased_exponent(b) - biased_exponent(q);
  let rest = bitcast<vec4i>((significand(a) << shift) - significand(q) * significand(b));
  let last_digit = bitcast<vec4f>(bitcast<vec4u>(q) & vec4(${MINUS_INFINITY})) / 8388608.0;
  let is_ordinary = is_finite(q) & !is_tiny(q) & !is_tiny(a) & !is_tiny(b);
  return select(q, q + vec4f(rest) / vec4f(significand(b)) * last_digit, is_ordinary);`,
  // Long division of the significands, eight bits at a time, which is exact.
  exact_remainder: `(a: vec4f, b: vec4f) -> vec4f {
  let divisor = significand(b);
  var rest = significand(a) % divisor;
  var bits_left = max(biased_exponent(a), biased_exponent(b)) - biased_exponent(b);
  while (any(bits_left > vec4(0u))) {
    let bits = min(bits_left, vec4(8u));
    rest = (rest << bits) % divisor;
    bits_left -= bits;
  }
  let size = vec4f(rest) / 8388608.0 * bitcast<vec4f>(biased_exponent(b) << vec4(23u));
  let truncated = select(with_sign(size, a), a, size_bits(a) < size_bits(b));
  return nan_where(truncated, !is_finite(a) | is_nan(b) | is_tiny(b));`,
  // On magnitudes: some drivers get the remainder of a negative number wrong.
  floor_quotient: `(a: vec4i, b: vec4i) -> vec4i {
  let n = vec4u(abs(a));
  let d = vec4u(abs(b));
  return select(vec4i(n / d), -vec4i((n + d - 1u) / d), (a ^ b) < vec4(0));`,

  square_root: `(x: vec4f) -> vec4f {
  let root = select(sqrt(x), x, is_tiny(x) | !is_finite(x));
  return with_bits(root, ${NAN}, is_below_zero(x));`,
  inverse_root: `(x: vec4f) -> vec4f {
  let root = with_bits(with_bits(inverseSqrt(x), 0u, is_infinite(x)), ${INFINITY}, is_tiny(x));
  return with_bits(with_sign(root, x), ${NAN}, is_below_zero(x) | is_nan(x));`,

  exp_up_to_zero: `(x: vec4f) -> vec4f {
  return unless_nan(x, exp(max(x, vec4(-110.0))));`,
  exponential: `(x: vec4f) -> vec4f {
  let largest = vec4(88.72283);
  return unless_nan(x, with_bits(exp(clamp(x, vec4(-110.0), largest)), ${INFINITY}, x > largest));`,
  exp_minus_1: `(x: vec4f) -> vec4f {
  let series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x / 720.0)))));
  return select(exponential(x) - 1.0, series, abs(x) < vec4(0.25));`,
  // log((1 + s) / (1 - s)), for a small s.
  log_series: `(s: vec4f) -> vec4f {
  let q = s * s;
  return 2.0 * s * (1.0 + q * (1.0 / 3.0 + q * (0.2 + q * (1.0 / 7.0 + q / 9.0))));`,
  // x = 2^exponent × m, with m between √½ and √2. A subnormal number is its bits times 2⁻¹⁴⁹.
  logarithm: `(x: vec4f) -> vec4f {
  let bits = bitcast<vec4i>(select(x, vec4f(size_bits(x)), is_tiny(x)));
  let exponent = (bits - bitcast<i32>(sqrt(0.5f))) >> vec4(23u);
  let m = bitcast<vec4f>(bits - (exponent << vec4(23u)));
  let finite = vec4f(exponent - 149 * vec4i(is_tiny(x))) * ${LN2} + log_series((m - 1.0) / (m + 1.0));
  let whole = with_bits(select(x, finite, is_finite(x)), ${MINUS_INFINITY}, size_bits(x) == vec4(0u));
  return with_bits(whole, ${NAN}, is_below_zero(x));`,
  // A small whole power is multiplied out, so that 10³ is not below 1000.
  power: `(x: vec4f, y: vec4f) -> vec4f {
  let count = vec4u(min(abs(y), vec4(63.0)));
  var square = select(abs(x), divide(vec4(1.0), abs(x)), y < vec4(0.0));
  var multiplied = vec4(1.0);
  for (var bit = 1u; bit < 64u; bit *= 2u) {
    multiplied = select(multiplied, multiplied * square, (count & vec4(bit)) > vec4(0u));
    square *= square;
  }
  let size = select(exponential(y * logarithm(abs(x))), multiplied, vec4f(count) == abs(y));
  let is_whole = is_infinite(y) | (floor(y) == y);
  let is_odd = is_finite(y) & (0.5 * y - floor(0.5 * y) == vec4(0.5));
  let result = with_bits(select(size, with_sign(size, x), is_odd), ${NAN}, is_below_zero(x) & is_finite(x) & !is_whole);
  return select(result, vec4(1.0), (x == vec4(1.0)) | ((x == vec4(-1.0)) & is_infinite(y)));`,

  // The Taylor series, once the angle has been mirrored and turned to within a sixteenth of a turn.
  angle_of: `(y: vec4f, x: vec4f) -> vec4f {
  let is_steep = abs(y) > abs(x);
  let low = select(abs(y), abs(x), is_steep);
  let high = select(abs(x), abs(y), is_steep);
  let slope = select(select(divide(low, high), vec4(1.0), is_infinite(low)), vec4(0.0), is_tiny(high));
  let is_turned = slope > vec4(0.41421356);
  let t = select(slope, (slope - 1.0) / (slope + 1.0), is_turned);
  var series = vec4(0.0);
  for (var n = 15.0; n > 0.0; n -= 2.0) { series = 1.0 / n - t * t * series; }
  var angle = t * series + select(vec4(0.0), vec4(${PI} / 4.0), is_turned);
  angle = select(angle, ${PI} / 2.0 - angle, is_steep);
  angle = select(angle, ${PI} - angle, bitcast<vec4i>(x) < vec4(0));
  return unless_nan(x, unless_nan(y, with_sign(angle, y)));`,
  high_word: `(a: vec4u, b: vec4u) -> vec4u {
  let half = vec4(16u);
  let mask = vec4(0xffffu);
  let middle = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
  let carry = ((a & mask) * (b >> half) + (middle & mask)) >> half;
  return (a >> half) * (b >> half) + (middle >> half) + carry;`,
  // 32 bits of 1 / 2π from a place on, where place 32 is the first after the point.
  turn_bits: `(place: vec4u) -> vec4u {
  var words = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
  var bits = vec4u();
  for (var lane = 0; lane < 4; lane++) {
    let word = place[lane] / 32u;
    let shift = place[lane] % 32u;
    bits[lane] = (words[word] << shift) | ((words[word + 1u] >> 1u) >> (31u - shift));
  }
  return bits;`,
  // The sine of x plus so many quarter turns. Payne and Hanek's method finds x's fraction of a turn to 64 bits, in
  // integers, and so keeps every digit of any angle.
  turned_sine: `(x: vec4f, quarters: u32) -> vec4f {
  let m = significand(x);
  let place = max(biased_exponent(x), vec4(118u)) - 118u;
  let middle = turn_bits(place + 32u);
  let low = m * middle + high_word(m, turn_bits(place + 64u));
  let high = m * turn_bits(place) + high_word(m, middle) + vec4u(low < m * middle);
  let is_small = abs(x) < vec4(${PI} / 4.0);
  let nearest = select((high + 0x20000000u) >> vec4(30u), vec4(0u), is_small);
  let fraction = vec4f(bitcast<vec4i>(high - (nearest << vec4(30u)))) + vec4f(low) / 4294967296.0;
  let r = select(fraction * (2.0 * ${PI} / 4294967296.0), abs(x), is_small);
  let q = r * r;
  let sine = r * (1.0 - q / 6.0 * (1.0 - q / 20.0 * (1.0 - q / 42.0 * (1.0 - q / 72.0))));
  let cosine = 1.0 - q / 2.0 * (1.0 - q / 12.0 * (1.0 - q / 30.0 * (1.0 - q / 56.0)));
  // The sine of a negative angle is that of its size, half a turn on.
  let quadrant = nearest + quarters + 2u * vec4u(is_below_zero(x) & vec4(quarters == 0u));
  let size = select(sine, cosine, (quadrant & vec4(1u)) > vec4(0u));
  return with_bits(select(size, -size, (quadrant & vec4(2u)) > vec4(0u)), ${NAN}, !is_finite(x));`,
};

export const FUNCTIONS = Object.entries(BY_NAME).map(([name, rest]) => `fn ${name}${rest}\n}`);
