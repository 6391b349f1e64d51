import type { Inputs, Output } from "../../../runtime";
import type { HostTensor } from "../runtime";

export const asInputs = (tensors: readonly HostTensor[]): Inputs =>
  Object.fromEntries(tensors.map(({ name, shape, values }) => [name, { shape, data: values as Output["data"] }]));

export const asHostTensor = (name: string, { dtype, shape, data }: Output): HostTensor => ({
  name,
  dtype,
  shape: [...shape],
  values: data,
});
