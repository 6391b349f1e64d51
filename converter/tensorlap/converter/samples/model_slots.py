"""A model's inputs, as the readers of samples see them."""

from tensorlap.bundle.tasks import takes_missing
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.samples.input_ranges import pixel_inputs
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.sources.model import LoadedModel


def slots_of(model: LoadedModel, graph: Graph) -> list[Slot]:
    """The inputs that a user gives samples for. The state follows from those."""
    own, pixels = {each.input for each in model.state}, pixel_inputs(graph)
    return [
        Slot(
            name,
            x.type.dtype.as_numpy_dtype,
            x.type.shape or (),
            name in pixels,
            model.columns.get(name, ()),
            may_be_missing=takes_missing(model.task),
        )
        for name, x in graph.inputs.items()
        if name not in own
    ]
