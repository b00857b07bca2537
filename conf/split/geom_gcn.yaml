# The ten 48/32/20 splits of the papers' nine graphs
name: geom_gcn
indices: null
