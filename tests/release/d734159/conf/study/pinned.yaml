name: pinned
cells:
  - {model: [sage, gprgnn], dataset.homophily: [0.2, 0.8]}
