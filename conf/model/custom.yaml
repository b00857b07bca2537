# Your own module in PyG's convention: add model._target_=my_file.MyNet
_target_: ???
id: custom
name: ${model_label:}
paper: none
convention: pyg  # `pyg` marks [a class of your own](own-model.md).
hidden: ${recipe:model.hidden,64}  # passed as hidden_channels, if the class takes that
layers: ${recipe:model.layers,2}  # as num_layers
dropout: ${recipe:model.dropout,0.5}
per_dataset: {}  # The authors' [settings and score for each data set](usage.md#where-a-value-comes-from).
adapter:  # see "Run a published model"
  folder: null  # The class's imports look here first, and no other model sees its modules.
  init: null  # The constructor's arguments by name, in which `$name` is [anything on offer](own-model.md#run-a-published-model).
  forward: null  # The arguments of `forward`, in the same way.
  normalize: null  # Of `$sparse_adjacency` and `$dense_adjacency`: `none`, which `null` means too, `mean` or `symmetric`.
  logits: null  # The key or position of the logits in what `forward` returns. The rest is then ignored.
  verbatim: false  # With `true`, `reset_parameters()` is not called, the class's own seeds hold, and its output is always logits.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
