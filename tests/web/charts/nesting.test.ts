import { expect, test } from "vitest";
import { nest } from "../../../web/src/charts/nesting";

const outline = ({ name, ms, members }) => (members.length ? [name, ms, members.map(outline)] : [name, ms]);

test("layers nest by scope, and by the words that their names share", () => {
  const layers = [
    "net/stage_1_block_1_conv",
    "net/stage_1_block_1_norm",
    "net/stage_1_block_2_conv",
    "net/head",
    "net/head",
  ];
  const steps = layers.map((layer, at) => ({ layer, kernel: `K${at}`, place: at === 4 ? "cpu" : "gpu" }));
  const whole = nest({ steps }, [1, 2, 4, 8, 16]);
  expect(outline(whole)).toEqual([
    "Whole model",
    31,
    [
      [
        "stage_1",
        7,
        [
          [
            "block_1",
            3,
            [
              ["conv", 1],
              ["norm", 2],
            ],
          ],
          ["block_2_conv", 4],
        ],
      ],
      [
        "head",
        24,
        [
          ["K3", 8],
          ["K4", 16],
        ],
      ],
    ],
  ]);
  expect(whole.members.map(({ place }) => place)).toEqual(["gpu", "cpu"]);
});
