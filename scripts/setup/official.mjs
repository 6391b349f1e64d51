// The environment that has the `tensorflowjs` package, and so the oldest TensorFlow that tensorlap supports.
import { installPython } from "./python.mjs";

export const installOfficial = () =>
  installPython({
    folder: ".venv-tensorflowjs",
    constraints: "tests/tensorflowjs/constraints.txt",
    extras: "rivals,test",
    versions: ["3.11", "3.12"],
  });
