// Functions of floats in GLSL that give C's answer for every argument.
//
// GLSL promises as little as WGSL does. So these take the methods of webgpu/functions.ts, which explains each.

const INFINITY = "0x7f800000u";
const MINUS_INFINITY = "0xff800000u";
const NAN = "0x7fc00000u";
const SIGN = "0x80000000u";
const SMALLEST_NORMAL = "0x800000u";
const PI = "3.14159265";

/** A later one may call an earlier one. */
export const FUNCTIONS = [
  `uint size_bits(float x) { return floatBitsToUint(x) & ~${SIGN}; }`,
  `bool is_nan(float x) { return size_bits(x) > ${INFINITY}; }`,
  `bool is_infinite(float x) { return size_bits(x) == ${INFINITY}; }`,
  `bool is_finite(float x) { return size_bits(x) < ${INFINITY}; }`,
  `bool is_tiny(float x) { return size_bits(x) < ${SMALLEST_NORMAL}; }`,
  `bool is_below_zero(float x) { return floatBitsToUint(x) > ${SIGN}; }`,
  // Both sides are computed first, so that it takes no branch.
  "float either(bool condition, float a, float b) { return condition ? a : b; }",
  `float with_bits(float result, uint bits, bool condition) {
  uint own = floatBitsToUint(result);
  return uintBitsToFloat(condition ? bits : own);
}`,
  `float with_sign(float size, float x) { return uintBitsToFloat(size_bits(size) | (floatBitsToUint(x) & ${SIGN})); }`,
  `float nan_where(float result, bool condition) { return with_bits(result, ${NAN}, condition); }`,
  "float unless_nan(float x, float result) { return nan_where(result, is_nan(x)); }",
  "int to_integer(float x) { return int(clamp(x, -2147483648.0, 2147483520.0)); }",

  `float divide(float a, float b) {
  float scale = abs(b) > 8e37 ? 0.25 : 1.0;
  return (a * scale) / (b * scale);
}`,
  `uint significand(float x) { return (size_bits(x) & (${SMALLEST_NORMAL} - 1u)) | ${SMALLEST_NORMAL}; }`,
  "uint biased_exponent(float x) { return size_bits(x) >> 23; }",
  `float divide_exactly(float a, float b) {
  float q = divide(a, b);
  uint shift = biased_exponent(a) + 150u - biased_exponent(b) - biased_exponent(q);
  int rest = int((significand(a) << (shift & 31u)) - significand(q) * significand(b));
  float last_digit = uintBitsToFloat(floatBitsToUint(q) & ${MINUS_INFINITY}) / 8388608.0;
  bool is_ordinary = is_finite(q) && !is_tiny(q) && !is_tiny(a) && !is_tiny(b);
  return either(is_ordinary, q + float(rest) / float(significand(b)) * last_digit, q);
}`,
  `float exact_remainder(float a, float b) {
  uint rest = significand(a) % significand(b);
  for (int bits = int(biased_exponent(a)) - int(biased_exponent(b)); bits > 0; bits -= 8) {
    rest = (rest << min(bits, 8)) % significand(b);
  }
  float size = float(rest) / 8388608.0 * uintBitsToFloat(biased_exponent(b) << 23);
  float truncated = either(size_bits(a) < size_bits(b), a, with_sign(size, a));
  return nan_where(truncated, !is_finite(a) || is_nan(b) || is_tiny(b));
}`,
  `int cut_quotient(int a, int b) {
  int size = int(uint(abs(a)) / uint(abs(b)));
  return (a ^ b) < 0 ? -size : size;
}`,
  `int floor_quotient(int a, int b) {
  int quotient = cut_quotient(a, b);
  return quotient - int((a ^ b) < 0 && quotient * b != a);
}`,

  "float square_root(float x) { return nan_where(either(is_tiny(x) || !is_finite(x), x, sqrt(x)), is_below_zero(x)); }",
  `float inverse_root(float x) {
  float root = with_bits(with_bits(inversesqrt(x), 0u, is_infinite(x)), ${INFINITY}, is_tiny(x));
  return unless_nan(x, nan_where(with_sign(root, x), is_below_zero(x)));
}`,

  "float exp_up_to_zero(float x) { return unless_nan(x, exp(max(x, -110.0))); }",
  `float exponential(float x) {
  const float largest = 88.72283;
  return unless_nan(x, with_bits(exp(clamp(x, -110.0, largest)), ${INFINITY}, x > largest));
}`,
  `float exp_minus_1(float x) {
  float series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x / 720.0)))));
  return either(abs(x) < 0.25, series, exponential(x) - 1.0);
}`,
  `float logarithm(float x) {
  int bits = floatBitsToInt(either(is_tiny(x), float(size_bits(x)), x));
  int exponent = (bits - floatBitsToInt(sqrt(0.5))) >> 23;
  float m = intBitsToFloat(bits - (exponent << 23));
  float s = (m - 1.0) / (m + 1.0);
  float q = s * s;
  float series = 2.0 * s * (1.0 + q * (1.0 / 3.0 + q * (0.2 + q * (1.0 / 7.0 + q / 9.0))));
  float finite = float(exponent - 149 * int(is_tiny(x))) * 0.69314718 + series;
  return nan_where(with_bits(either(is_finite(x), finite, x), ${MINUS_INFINITY}, size_bits(x) == 0u), is_below_zero(x));
}`,
  `float power(float x, float y) {
  int count = int(min(abs(y), 63.0));
  float square = either(y < 0.0, divide(1.0, abs(x)), abs(x));
  float multiplied = 1.0;
  for (int bit = 0; bit < 6; bit++) {
    multiplied = either((count >> bit & 1) > 0, multiplied * square, multiplied);
    square *= square;
  }
  float size = either(float(count) == abs(y), multiplied, exponential(y * logarithm(abs(x))));
  bool is_whole = is_infinite(y) || floor(y) == y;
  bool is_odd = is_finite(y) && 0.5 * y - floor(0.5 * y) == 0.5;
  float result = nan_where(either(is_odd, with_sign(size, x), size), is_below_zero(x) && is_finite(x) && !is_whole);
  return either(x == 1.0 || (x == -1.0 && is_infinite(y)), 1.0, result);
}`,

  `float angle_of(float y, float x) {
  bool is_steep = abs(y) > abs(x);
  float low = abs(is_steep ? x : y);
  float high = abs(is_steep ? y : x);
  float slope = either(is_tiny(high), 0.0, either(is_infinite(low), 1.0, divide(low, high)));
  bool is_turned = slope > 0.41421356;
  float t = either(is_turned, (slope - 1.0) / (slope + 1.0), slope);
  float series = 0.0;
  for (int n = 15; n > 0; n -= 2) { series = 1.0 / float(n) - t * t * series; }
  float angle = t * series + either(is_turned, ${PI} / 4.0, 0.0);
  angle = either(is_steep, ${PI} / 2.0 - angle, angle);
  angle = either(floatBitsToInt(x) < 0, ${PI} - angle, angle);
  return unless_nan(x, unless_nan(y, with_sign(angle, y)));
}`,
  `uint high_word(uint a, uint b) {
  uint middle = (a >> 16) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16);
  uint carry = ((a & 0xffffu) * (b >> 16) + (middle & 0xffffu)) >> 16;
  return (a >> 16) * (b >> 16) + (middle >> 16) + carry;
}`,
  `uint turn_bits(uint place) {
  const uint words[8] = uint[](0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
  return (words[place / 32u] << (place % 32u)) | ((words[place / 32u + 1u] >> 1) >> (31u - place % 32u));
}`,
  `float turned_sine(float x, uint quarters) {
  uint m = significand(x);
  uint place = max(biased_exponent(x), 118u) - 118u;
  uint middle = turn_bits(place + 32u);
  uint low = m * middle + high_word(m, turn_bits(place + 64u));
  uint high = m * turn_bits(place) + high_word(m, middle) + uint(low < m * middle);
  bool is_small = abs(x) < ${PI} / 4.0;
  uint nearest = is_small ? 0u : (high + 0x20000000u) >> 30;
  float fraction = float(int(high - (nearest << 30))) + float(low) / 4294967296.0;
  float r = either(is_small, abs(x), fraction * (2.0 * ${PI} / 4294967296.0));
  float q = r * r;
  float sine = r * (1.0 - q / 6.0 * (1.0 - q / 20.0 * (1.0 - q / 42.0 * (1.0 - q / 72.0))));
  float cosine = 1.0 - q / 2.0 * (1.0 - q / 12.0 * (1.0 - q / 30.0 * (1.0 - q / 56.0)));
  uint quadrant = nearest + quarters + 2u * uint(is_below_zero(x) && quarters == 0u);
  float size = (quadrant & 1u) > 0u ? cosine : sine;
  return nan_where((quadrant & 2u) > 0u ? -size : size, !is_finite(x));
}`,
];
