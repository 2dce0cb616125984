"""Networks of the kinds that Paddle's users deploy, for make_case.py to export."""

from typing import Any, NamedTuple

import paddle
from paddle import nn
from paddle.nn import functional
from paddle.vision import models

Tensor = Any
VOCABULARY = 1000


def conv_norm(inputs: int, outputs: int, size: int, stride: int | tuple[int, int] = 1, groups: int = 1) -> Any:
    convolution = nn.Conv2D(inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.Hardswish())


def separable(inputs: int, outputs: int, stride: int | tuple[int, int]) -> Any:
    return nn.Sequential(conv_norm(inputs, inputs, 3, stride, inputs), conv_norm(inputs, outputs, 1))


def transformer(width: int, heads: int, layers: int) -> Any:
    return nn.Sequential(*(nn.TransformerEncoderLayer(width, heads, 4 * width, 0, "gelu") for _ in range(layers)))


class TextDetector(nn.Layer):
    """As PP-OCR's detectors: a light backbone, a feature pyramid, and a map of the probability of text."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 64, 128, 256)
        self.stem = conv_norm(3, widths[0], 3, 2)
        pairs = list(zip(widths, widths[1:], strict=False))
        self.stages = nn.LayerList(nn.Sequential(separable(a, b, 2), separable(b, b, 1)) for a, b in pairs)
        self.laterals = nn.LayerList(nn.Conv2D(width, 96, 1) for width in widths[1:])
        doubling = nn.Conv2DTranspose(24, 24, 2, 2), nn.BatchNorm2D(24), nn.ReLU()
        self.head = nn.Sequential(conv_norm(96, 24, 3), *doubling, nn.Conv2DTranspose(24, 1, 2, 2), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        x, levels = self.stem(x), []
        for stage, lateral in zip(self.stages, self.laterals):  # noqa: B905 (Paddle's tracer lacks `strict`)
            x = stage(x)
            levels.append(lateral(x))
        merged = levels[-1]
        for level in levels[-2::-1]:
            merged = level + functional.interpolate(merged, scale_factor=2)
        return self.head(merged)


class TextRecogniser(nn.Layer):
    """As PP-OCR's recognisers: convolutions reduce a line of text to a sequence, and attention labels it."""

    def __init__(self) -> None:
        super().__init__()
        stages = separable(16, 64, 2), separable(64, 128, (2, 1)), separable(128, 240, 2), separable(240, 120, 1)
        self.backbone = nn.Sequential(conv_norm(3, 16, 3, 2), *stages, nn.AvgPool2D((3, 1)))
        self.head = nn.Sequential(transformer(120, 8, 2), nn.Linear(120, VOCABULARY), nn.Softmax())

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.backbone(x).squeeze(2).transpose([0, 2, 1]))


class Decoder(nn.Layer):
    """Greedy decoding: a loop that feeds each step's best token to the next."""

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, width)
        self.cell = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Tanh())
        self.norm, self.scores = nn.LayerNorm(width), nn.Linear(width, VOCABULARY)

    def forward(self, x: Tensor) -> Tensor:
        state, step = self.embedding(x), paddle.zeros([], "int64")
        while step < 32:
            state = self.cell(self.norm(state + self.embedding(self.scores(state).argmax(-1))))
            step = step + 1
        return state


class Network(NamedTuple):
    layer: Any
    declared: list[int | None]  # the input's shape in the file, where None is a dynamic dimension
    shapes: list[list[int]]  # its shape in each run; the benchmarks use the first
    dtype: str = "float32"


def classifier(layer: Any) -> Network:
    return Network(layer, [None, 3, 224, 224], [[1, 3, 224, 224]])


def build(name: str) -> Network:
    match name.removeprefix("pir_"):
        case "mobilenet_v3":
            return classifier(models.mobilenet_v3_small())
        case "mobilenet_v2":
            return classifier(models.mobilenet_v2())
        case "resnet50":
            return classifier(models.resnet50())
        case "text_detector":
            return Network(TextDetector(), [None, 3, None, None], [[1, 3, 640, 640], [2, 3, 96, 160]])
        case "text_recogniser":
            return Network(TextRecogniser(), [None, 3, 48, None], [[1, 3, 48, 320], [2, 3, 48, 104]])
        case "encoder":
            encoder = nn.Sequential(nn.Embedding(VOCABULARY, 768), nn.LayerNorm(768), transformer(768, 12, 6))
            return Network(encoder, [None, None], [[1, 128], [3, 17]], "int64")
        case "decoder":
            return Network(Decoder(), [None], [[1], [3]], "int64")
    raise SystemExit(f"There is no network named {name}")
