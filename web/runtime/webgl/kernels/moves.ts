// Kernels that move elements by their positions, which most models have.
import { at, sizeOf, times } from "../../arrays.js";
import { extentsOf } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, type Storage, type Tensor } from "../../plan/tensor.js";
import { transpose } from "../../plan/views.js";
import { elementsOf, type Grid, gridOf, load, vectorsOf } from "../../shaders/fused-steps.js";
import { areAligned } from "../../shaders/writer.js";
import { toWords } from "../shader.js";
import type { HeadWriter, Passes } from "./passes.js";

/** Where a kernel reports an index that is out of range. */
export const STRAY_INDEX: Storage = { dtype: "int32", size: 1 };
const INDICES_FOR_EACH_INSTANCE = 1024;

/** Copies to a part of a storage. A fragment finds which element belongs at its address, and if none does it leaves that alone. */
export function copyInto(passes: Passes, source: Tensor, place: Tensor): void {
  const order = times(place.shape.length, (axis) => axis).sort((a, b) => at(place.strides, b) - at(place.strides, a));
  const extents = extentsOf(transpose(place, order));
  const [length = 1, step = 0] = extents.at(-1) ?? [];
  const isByLane = step !== 1 || !areAligned(place.offset, length, ...extents.slice(0, -1).map(([, stride]) => stride));
  const first = Math.floor(place.offset / 4);
  const last = extents.reduce((address, [size, stride]) => address + (size - 1) * stride, place.offset);
  passes.add({ target: place.storage, first, texels: Math.floor(last / 4) + 1 - first, isByLane }, (shader) => {
    const positions = extents.map(([size, stride]) => {
      const [count, gap] = [size, stride].map((each) => shader.int(each));
      return `position = rest${stride === 1 ? "" : ` / ${gap}`};
rest -= position * ${gap};
isInside = isInside && position < ${count};
column = column * ${count} + position;`;
    });
    const value = load(shader, transpose(source, order), { width: sizeOf(place.shape), lanes: isByLane ? 1 : 4 });
    return `int rest = 4 * texel${isByLane ? ` + lane - ${shader.int(place.offset % 4)}` : ""};
bool isInside = rest >= 0;
int row = 0, column = 0, position;
${positions.join("\n")}
if (!isInside || rest != 0) { discard; }
result0 = ${toWords(dtypeOf(place), value)};`;
  });
}

/** Draws the kernel's number only if an index is stray. */
export function checkIndices(
  passes: Passes,
  { kind, inputs, output }: Step<"gather" | "scatter">,
  number: number,
): void {
  const indices = at(inputs, 1);
  const count = sizeOf(indices.shape);
  const length = kind === "gather" ? at(at(inputs, 0).shape, 2) : at(output.shape, 0);
  passes.add({ target: STRAY_INDEX, instances: Math.ceil(count / INDICES_FOR_EACH_INSTANCE) }, (shader) => {
    shader.declare("flat in int instance;");
    return `uint largest = 0u;
int end = min((instance + 1) * ${INDICES_FOR_EACH_INSTANCE}, ${shader.int(count)});
for (int i = instance * ${INDICES_FOR_EACH_INSTANCE}; i < end; i++) { largest = max(largest, uint(${elementsOf(shader, indices)("i")})); }
if (largest < uint(${shader.int(length)})) { discard; }
result0 = ivec4(${shader.int(number)});`;
  });
}

export const gather: HeadWriter<Step<"gather">> =
  ({ inputs }) =>
  (shader) => {
    const [table, indices] = inputs as [Tensor, Tensor];
    const grid = gridOf(at(table.shape, 3));
    const [outer, length, inner] = table.shape.slice(1).map((side) => shader.int(side));
    const count = shader.int(at(indices.shape, 1));
    const found = vectorsOf(
      shader,
      table,
      grid,
    )(`(block * ${length} + clamp(chosen, 0, ${length} - 1)) * ${inner} + column`);
    const code = `int block = row / ${count};
int chosen = ${elementsOf(shader, indices)(`block / ${outer} * ${count} + row - block * ${count}`)};
${shader.define("value", dtypeOf(table), found)}`;
    return { grid, code };
  };

export const pad: HeadWriter<Step<"pad">> =
  ({ inputs, output, before, mirror }) =>
  (shader) => {
    const [x, fill] = inputs as [Tensor, Tensor?];
    const width = at(output.shape, -1);
    const grid: Grid = width === at(x.shape, -1) ? gridOf(width) : { width, lanes: 1 };
    const repeat = shader.int(mirror ?? 0);
    const axes = x.shape.map((side, axis) => {
      const [size, padded] = [side, at(output.shape, axis)].map((each) => shader.int(each));
      const reflect = `i = i < 0 ? -i - ${repeat} : i >= ${size} ? 2 * ${size} - 2 + ${repeat} - i : i;`;
      return `${axis === x.shape.length - 1 ? "i = column;" : `i = rest;\nrest /= ${padded};\ni -= rest * ${padded};`}
i -= ${shader.int(at(before, axis))};
${fill ? `isInside = isInside && uint(i) < uint(${size});` : reflect}
address += i * ${shader.int(sizeOf(x.shape.slice(axis + 1)))};`;
    });
    const code = `int rest = row, address = 0, i;
bool isInside = true;
${axes.reverse().join("\n")}
${shader.define("value", dtypeOf(x), vectorsOf(shader, x, grid)("address"))}
${fill ? `if (!isInside) { value = ${load(shader, fill, { width: 1, lanes: 1 })}; }` : ""}`;
    return { grid, code };
  };
