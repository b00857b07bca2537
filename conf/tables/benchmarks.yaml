# The benchmarks' metrics, beside which `diagnose` puts a graph. A test measures them again.
# From: hetero-bench metrics dataset=<name> dataset.nic_neighbors=both
texas:              {nic: 0.2482, h_neighbor: 0.7417, h_edge: 0.0609}
wisconsin:          {nic: 0.3081, h_neighbor: 0.7825, h_edge: 0.1778}
cornell:            {nic: 0.1957, h_neighbor: 0.8388, h_edge: 0.2960}
actor:              {nic: 0.1051, h_neighbor: 0.9729, h_edge: 0.2167}
chameleon:          {nic: 0.5922, h_neighbor: 0.9216, h_edge: 0.2299}
squirrel:           {nic: 0.2520, h_neighbor: 0.9193, h_edge: 0.2221}
chameleon_filtered: {nic: 0.3558, h_neighbor: 0.9272, h_edge: 0.2361}
cora:               {nic: 1.5544, h_neighbor: 0.7095, h_edge: 0.8100}
citeseer:           {nic: 1.2077, h_neighbor: 0.8564, h_edge: 0.7355}
pubmed:             {nic: 0.6855, h_neighbor: 0.8420, h_edge: 0.8024}
minesweeper:        {nic: 0.0287, h_neighbor: 0.6640, h_edge: 0.6828}
tolokers:           {nic: 0.1151, h_neighbor: 0.8718, h_edge: 0.5945}
