// FarmHash's Fingerprint64, by which TensorFlow hashes strings. It is fixed for good, so its constants are the spec.

const K0 = 0xc3a5c85c97cb3127n;
const K1 = 0xb492b66fbe98f273n;
const K2 = 0x9ae16a3b2f90404fn;

type Pair = [bigint, bigint];

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: number): bigint =>
  wrap((wrap(value) >> BigInt(bits)) | (value << BigInt(64 - bits)));
const shiftMix = (value: bigint): bigint => wrap(value) ^ (wrap(value) >> 47n);
const mix = (u: bigint, v: bigint, factor: bigint): bigint =>
  wrap(shiftMix((v ^ shiftMix((u ^ v) * factor)) * factor) * factor);

export function fingerprint64(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const { length } = bytes;
  const word = (start: number): bigint => view.getBigUint64(start, true);
  const factor = K2 + 2n * BigInt(length);
  if (length > 64) return ofLong(word, length);
  if (length > 16) {
    const a = word(0) * (length > 32 ? K2 : K1);
    const b = word(8);
    const stir = (a: bigint, b: bigint, c: bigint, d: bigint, extra: bigint): Pair => [
      rotate(a + b, 43) + rotate(c, 30) + d,
      a + rotate(b + extra, 18) + c,
    ];
    const [y, other] = stir(a, b, word(length - 8) * factor, word(length - 16) * K2, K2);
    const z = mix(y, other, factor);
    if (length <= 32) return z;
    const g = (y + word(length - 32)) * factor;
    const h = (z + word(length - 24)) * factor;
    return mix(...stir(word(16) * factor, word(24), g, h, a), factor);
  }
  if (length >= 8) {
    const a = word(0) + K2;
    const b = word(length - 8);
    return mix(rotate(b, 37) * factor + a, (rotate(a, 25) + b) * factor, factor);
  }
  if (length >= 4) {
    const half = (start: number): bigint => BigInt(view.getUint32(start, true));
    return mix(BigInt(length) + (half(0) << 3n), half(length - 4), factor);
  }
  if (!length) return K2;
  const y = BigInt(view.getUint8(0) + (view.getUint8(length >> 1) << 8));
  const z = BigInt(length + (view.getUint8(length - 1) << 2));
  return wrap(shiftMix((y * K2) ^ (z * K0)) * K2);
}

function ofLong(word: (start: number) => bigint, length: number): bigint {
  const digest = (start: number, a: bigint, b: bigint): Pair => {
    const first = a + word(start);
    const last = word(start + 24);
    const sum = first + word(start + 8) + word(start + 16);
    return [wrap(sum + last), wrap(rotate(b + first + last, 21) + rotate(sum, 44) + first)];
  };
  let x = 81n * K2 + word(0);
  let y = 81n * K1 + 113n;
  let z = shiftMix(y * K2 + 113n) * K2;
  let v: Pair = [0n, 0n];
  let w: Pair = [0n, 0n];
  const absorb = (start: number, factor: bigint, weight: bigint): void => {
    x = (rotate(x + y + v[0] + word(start + 8), 37) * factor) ^ (w[1] * weight);
    y = rotate(y + v[1] + word(start + 48), 42) * factor + v[0] * weight + word(start + 40);
    z = rotate(z + w[0], 33) * factor;
    v = digest(start, v[1] * factor, x + w[0]);
    w = digest(start + 32, z + w[1], y + word(start + 16));
    [x, z] = [z, x];
  };
  for (let start = 0; start + 64 < length; start += 64) absorb(start, K1, 1n);
  const factor = K1 + ((z & 0xffn) << 1n);
  w[0] += BigInt((length - 1) & 63);
  v[0] += w[0];
  w[0] += v[0];
  absorb(length - 64, factor, 9n);
  return mix(mix(v[0], w[0], factor) + shiftMix(y) * K0 + z, mix(v[1], w[1], factor) + x, factor);
}
