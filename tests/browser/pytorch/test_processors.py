"""The browser's pixels against those of the real image processors, and of timm's transforms."""

import json

import numpy as np
import pytest

from tests.support.commands import python
from tests.support.pictures import noise, prepared_in_browser, saved

pytestmark = pytest.mark.pytorch

SIZES = [(331, 250), (90, 211), (37, 29), (64, 64)]
DESCRIBE = """
import json, numpy as np, transformers as hf
from PIL import Image
from tensorlap.converter.sources.hugging_face.processor import describe_processor

def square(side): return {"height": side, "width": side}
def timm(**settings):
    return hf.TimmWrapperImageProcessor({"input_size": [3, 48, 48], "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.1], "interpolation": "bicubic", "crop_pct": 0.9} | settings)

PROCESSORS = {
    "resnet": hf.ConvNextImageProcessor(size={"shortest_edge": 56}, crop_pct=0.875),
    "convnext_384": hf.ConvNextImageProcessor(size={"shortest_edge": 384}),
    "efficientnet": hf.EfficientNetImageProcessor(size=square(60), resample=0),
    "efficientnet_offset": hf.EfficientNetImageProcessor(size=square(60), do_center_crop=True, crop_size=square(51), rescale_factor=1 / 127.5, rescale_offset=True, include_top=False),
    "mobilevit": hf.MobileViTImageProcessor(size={"shortest_edge": 72}, crop_size=square(64)),
    "mobilenet": hf.MobileNetV2ImageProcessor(),
    "vit": hf.ViTImageProcessor(size={"height": 40, "width": 56}, resample=1),
    "vit_on_pillow": hf.ViTImageProcessorPil(size=square(40)),
    "deit": hf.DeiTImageProcessor(size=square(64), crop_size=square(56)),
    "clip": hf.CLIPImageProcessor(size={"shortest_edge": 40}, crop_size=square(49)),
    "levit": hf.LevitImageProcessor(size={"shortest_edge": 56}, crop_size=square(56)),
    "poolformer": hf.PoolFormerImageProcessor(size={"shortest_edge": 56}, crop_size=square(56)),
    "detr": hf.DetrImageProcessor(size={"shortest_edge": 80, "longest_edge": 133}),
    "detr_padded": hf.DetrImageProcessor(size={"max_height": 60, "max_width": 70}, pad_size={"height": 64, "width": 70}),
    "yolos": hf.YolosImageProcessor(size={"shortest_edge": 80, "longest_edge": 133}),
    "rt_detr": hf.RTDetrImageProcessor(size=square(64)),
    "segformer": hf.SegformerImageProcessor(size=square(64)),
    "dpt": hf.DPTImageProcessor(size=square(70), keep_aspect_ratio=True, ensure_multiple_of=14),
    "dpt_padded": hf.DPTImageProcessor(do_resize=False, do_rescale=False, do_pad=True, size_divisor=14, image_mean=[120] * 3, image_std=[58] * 3),
    "glpn": hf.GLPNImageProcessor(size_divisor=16),
    "timm": timm(),
    "timm_squash": timm(crop_mode="squash", interpolation="bilinear"),
    "timm_border": timm(crop_mode="border", crop_pct=1.0),
    "timm_oblong": timm(input_size=[3, 40, 56]),
}
pictures = [Image.open(f"{number}.png") for number in range(4)]
for name, processor in PROCESSORS.items():
    open(f"{name}.json", "w").write(describe_processor(processor, takes_mask=True).model_dump_json())
    np.savez(name, *(processor(images=each, return_tensors="pt")["pixel_values"][0] for each in pictures))
"""


def test_the_browser_gives_each_processors_pixels(stock, tmp_path):
    files = [saved(noise(size)) for size in SIZES]
    for number, content in enumerate(files):
        (tmp_path / f"{number}.png").write_bytes(content)
    python(DESCRIBE, tmp_path)
    errors = {}
    for path in tmp_path.glob("*.json"):
        image = json.loads(path.read_text())
        found = prepared_in_browser(stock, tmp_path, image, files)
        pairs = zip(found, np.load(path.with_suffix(".npz")).values(), strict=True)
        levels = [np.abs(ours - theirs) / np.reshape(image["scale"], (3, 1, 1)) for (ours, *_), theirs in pairs]
        errors[path.stem] = round(float(max(each.max() for each in levels)), 2)
    assert len(errors) == 24
    # A pixel may be one level off, since how torchvision rounds depends on the instructions that the processor has.
    assert {name: error for name, error in errors.items() if error > 1} == {}
