// A routine in WebAssembly's text format, for the option `debug`. Each statement is one line, with its operands inside it.

/** What follows the opcode: a number, a signed one, an alignment and an offset, those and a lane, or sixteen bytes. */
type Immediate = "number" | "signed" | "address" | "lane" | "bytes";
type Table = Record<number, [name: string, operands: number, immediate?: Immediate]>;

const PLAIN: Table = {
  12: ["br", 0, "number"],
  13: ["br_if", 1, "number"],
  27: ["select", 3],
  32: ["local.get", 0, "number"],
  33: ["local.set", 1, "number"],
  40: ["i32.load", 1, "address"],
  54: ["i32.store", 2, "address"],
  65: ["i32.const", 0, "signed"],
  70: ["i32.eq", 2],
  71: ["i32.ne", 2],
  72: ["i32.lt_s", 2],
  73: ["i32.lt_u", 2],
  106: ["i32.add", 2],
  107: ["i32.sub", 2],
  108: ["i32.mul", 2],
  110: ["i32.div_u", 2],
  113: ["i32.and", 2],
  114: ["i32.or", 2],
  156: ["f64.floor", 1],
  163: ["f64.div", 2],
  182: ["f32.demote_f64", 1],
  183: ["f64.convert_i32_s", 1],
  187: ["f64.promote_f32", 1],
};

const SATURATING: Table = { 2: ["i32.trunc_sat_f64_s", 1] };

const SIMD: Table = {
  0: ["v128.load", 1, "address"],
  3: ["v128.load16x4_s", 1, "address"],
  9: ["v128.load32_splat", 1, "address"],
  11: ["v128.store", 2, "address"],
  12: ["v128.const", 0, "bytes"],
  13: ["i8x16.shuffle", 2, "bytes"],
  17: ["i32x4.splat", 1],
  27: ["i32x4.extract_lane", 1, "number"],
  28: ["i32x4.replace_lane", 2, "number"],
  31: ["f32x4.extract_lane", 1, "number"],
  32: ["f32x4.replace_lane", 2, "number"],
  55: ["i32x4.eq", 2],
  57: ["i32x4.lt_s", 2],
  61: ["i32x4.le_s", 2],
  65: ["f32x4.eq", 2],
  66: ["f32x4.ne", 2],
  67: ["f32x4.lt", 2],
  69: ["f32x4.le", 2],
  78: ["v128.and", 2],
  79: ["v128.andnot", 2],
  80: ["v128.or", 2],
  82: ["v128.bitselect", 3],
  86: ["v128.load32_lane", 2, "lane"],
  90: ["v128.store32_lane", 2, "lane"],
  91: ["v128.store64_lane", 2, "lane"],
  101: ["i8x16.narrow_i16x8_s", 2],
  103: ["f32x4.ceil", 1],
  104: ["f32x4.floor", 1],
  106: ["f32x4.nearest", 1],
  133: ["i16x8.narrow_i32x4_s", 2],
  135: ["i16x8.extend_low_i8x16_s", 1],
  139: ["i16x8.shl", 2],
  140: ["i16x8.shr_s", 2],
  160: ["i32x4.abs", 1],
  161: ["i32x4.neg", 1],
  167: ["i32x4.extend_low_i16x8_s", 1],
  171: ["i32x4.shl", 2],
  172: ["i32x4.shr_s", 2],
  174: ["i32x4.add", 2],
  177: ["i32x4.sub", 2],
  181: ["i32x4.mul", 2],
  182: ["i32x4.min_s", 2],
  184: ["i32x4.max_s", 2],
  186: ["i32x4.dot_i16x8_s", 2],
  224: ["f32x4.abs", 1],
  225: ["f32x4.neg", 1],
  227: ["f32x4.sqrt", 1],
  228: ["f32x4.add", 2],
  229: ["f32x4.sub", 2],
  230: ["f32x4.mul", 2],
  231: ["f32x4.div", 2],
  234: ["f32x4.pmin", 2],
  235: ["f32x4.pmax", 2],
  248: ["i32x4.trunc_sat_f32x4_s", 1],
  250: ["f32x4.convert_i32x4_s", 1],
  261: ["f32x4.relaxed_madd", 3],
  275: ["i32x4.relaxed_dot_i8x16_i7x16_add_s", 3],
};

const PREFIXED: Record<number, Table> = { 252: SATURATING, 253: SIMD };
const BLOCKS: Record<number, string> = { 3: "loop", 4: "if", 5: "else", 11: "end" };
const CALL = 16;
const GIVES_NOTHING = /store|\.set|^br/;

/** The first `unary` of the functions that it imports take one operand, and the others two. */
export function asText(statements: number[], imports: readonly string[], unary: number): string {
  const reader = new Reader(statements);
  const importedAt = (index: number): [string, number] => [`call $${imports[index]}`, index < unary ? 1 : 2];
  const lines: string[] = [];
  const stack: string[] = [];
  let depth = 0;
  const addLine = (text: string): unknown => lines.push("  ".repeat(depth) + text);

  while (!reader.isAtEnd) {
    const opcode = reader.byte();
    const block = BLOCKS[opcode];
    if (block) {
      if (block === "else" || block === "end") depth--;
      else reader.byte(); // its type
      if (block === "if") addLine(stack.pop() as string);
      addLine(block);
      if (block !== "end") depth++;
      continue;
    }
    const [name, count] = opcode === CALL ? importedAt(reader.number()) : reader.instruction(opcode);
    const text = `(${[name, ...stack.splice(stack.length - count)].join(" ")})`;
    if (GIVES_NOTHING.test(name)) addLine(text);
    else stack.push(text);
  }
  return lines.join("\n");
}

class Reader {
  readonly #bytes: number[];
  #place = 0;

  constructor(bytes: number[]) {
    this.#bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.#place >= this.#bytes.length;
  }

  byte(): number {
    return this.#bytes[this.#place++] as number;
  }

  /** Seven bits a byte, the lowest first. */
  number(isSigned = false): number {
    const byte = this.byte();
    if (byte >= 128) return byte - 128 + 128 * this.number(isSigned);
    return isSigned && byte >= 64 ? byte - 128 : byte;
  }

  /** Its name with its immediates, and how many operands it takes. */
  instruction(opcode: number): [string, number] {
    const table = PREFIXED[opcode];
    const [name, count, immediate] = (table ? table[this.number()] : PLAIN[opcode]) as Table[number];
    return [immediate ? name + this.#immediate(immediate, name) : name, count];
  }

  #immediate(kind: Immediate, name: string): string {
    if (kind === "number" || kind === "signed") return ` ${this.number(kind === "signed")}`;
    if (kind === "bytes") {
      const bytes = Uint8Array.from({ length: 16 }, () => this.byte());
      const words = [...new Uint32Array(bytes.buffer)].map((word) => `0x${word.toString(16)}`);
      return name === "v128.const" ? ` i32x4 ${words.join(" ")}` : ` ${bytes.join(" ")}`;
    }
    this.number(); // the alignment
    const offset = this.number();
    return `${offset ? ` offset=${offset}` : ""}${kind === "lane" ? ` ${this.byte()}` : ""}`;
  }
}
