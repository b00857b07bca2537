"""The parts of torch and PyG that the acceleration replaces or calls, and that another version may lack."""

import inspect
import pkgutil
from typing import Any

from torch import nn

# Each has the parameters that it must begin with. What only a call can show, such as the signature of a function in
# C++ or a layer's own attributes, shows when the class is tried both ways.
TORCH_PARTS = {
    "torch:Tensor._make_wrapper_subclass": "",
    "torch:Tensor._version": "",
    "torch:_C.DisableTorchFunctionSubclass": "",
    "torch:_C._are_functorch_transforms_active": "",
    "torch:_C._autograd._top_saved_tensors_default_hooks": "",
    "torch:_C._is_any_autocast_enabled": "",
    "torch.nn.functional:dropout": "input p training inplace",
    "torch.nn.modules.module:_has_any_global_hook": "",
    "torch.utils._python_dispatch:_disable_current_modes": "",
    "torch.utils._pytree:tree_leaves": "",
    "torch.utils._pytree:tree_map_only": "",
}
PYG_PARTS = {
    "torch_geometric.nn:MessagePassing._index_select": "self src index",
    "torch_geometric.nn:MessagePassing.aggregate": "self inputs index ptr dim_size",
    "torch_geometric.nn:APPNP.forward": "self x edge_index edge_weight",
    "torch_geometric.nn:GATConv.edge_update": "self alpha_j alpha_i edge_attr index ptr dim_size",
    "torch_geometric.nn:GATConv.forward": "self x edge_index edge_attr size return_attention_weights",
    "torch_geometric.nn:GCN2Conv.forward": "self x x_0 edge_index edge_weight",
    "torch_geometric.nn:GCNConv.forward": "self x edge_index edge_weight",
    "torch_geometric.nn:GINConv.forward": "self x edge_index size",
    "torch_geometric.nn:GraphConv.forward": "self x edge_index edge_weight size",
    "torch_geometric.nn:SAGEConv.forward": "self x edge_index size",
    "torch_geometric.nn:SGConv.forward": "self x edge_index edge_weight",
    "torch_geometric.nn.conv.gcn_conv:gcn_norm": "edge_index edge_weight num_nodes improved add_self_loops",
}


def why_unsupported(model: nn.Module) -> str | None:
    uses_pyg = any(hasattr(module, "propagate") for module in model.modules())  # importing it takes seconds
    parts = TORCH_PARTS | PYG_PARTS if uses_pyg else TORCH_PARTS
    for path, parameters in parts.items():
        name, expected = path.replace(":", "."), parameters.split()
        library = name.partition(".")[0]
        try:
            part = pkgutil.resolve_name(path)
        except (ImportError, AttributeError):
            return f"this version of {library} lacks {name}"
        if is_as_shipped(part) and list(inspect.signature(part).parameters)[: len(expected)] != expected:
            return f"{name} takes other arguments in this version of {library}"
    return None


def is_as_shipped(function: Any) -> bool:
    """Say whether it is torch's or PyG's, and not one that the user put in its place."""
    return getattr(function, "__globals__", {}).get("__name__", "").startswith(("torch.", "torch_geometric."))
